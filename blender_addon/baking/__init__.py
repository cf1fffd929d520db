"""Writes a take as F-curves."""
