"""Writes takes as FBX, glTF or BVH."""

from .formats import export, export_library, export_take

__all__ = ["export", "export_library", "export_take"]
