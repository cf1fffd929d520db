"""Looks at the ground: its motion, its height, and where a foot fits."""
