"""Looking after a workspace: what it holds, and deleting it."""
