"""Reads the objects around the characters: solids, fields, gravity and curves."""
