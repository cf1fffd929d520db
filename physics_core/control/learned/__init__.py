"""Runs a trained policy, in NumPy alone. `training` makes one."""
