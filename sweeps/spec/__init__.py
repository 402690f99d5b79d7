"""What a user asks for: spec files, presets, overrides and the search space."""
