"""Reads an armature as a skeleton and a clip."""
