"""Tracks a clip in balance."""
