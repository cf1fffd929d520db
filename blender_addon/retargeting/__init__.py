"""Puts the motion of a file, or of another armature, on a character as a new action."""

from .actions import adopt_motion, adopt_saved_motion, retarget

__all__ = ["adopt_motion", "adopt_saved_motion", "retarget"]
