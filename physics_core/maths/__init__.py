"""Rotations, plane geometry and filters."""
