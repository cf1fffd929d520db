"""Trains a policy. All but `plan` need the `learn` extra, and never run inside Blender."""
