"""Legs that are steered in the world, with no clip: by the walker, and in a stagger."""
