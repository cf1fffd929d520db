"""Installs Poise as its users do, into each kind of Blender, and bakes."""
