"""Groups of sweeps under one name."""
