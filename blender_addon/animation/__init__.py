"""Blender's actions, F-curves, NLA and timeline."""
