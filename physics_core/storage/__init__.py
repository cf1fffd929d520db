"""Shots, takes and presets as versioned files."""

from .archive import load, save

__all__ = ["load", "save"]
