"""The durable, versioned store of a workspace. It is the truth; all else can be rebuilt from it."""
