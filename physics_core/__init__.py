"""Ragdolls, controllers and the stepping loop, in SI units with Z up. Knows nothing of Blender."""
