"""Poise: physically balanced character animation for Blender."""
