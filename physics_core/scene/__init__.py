"""Scenery prepared for a run, and what a character senses of it."""
