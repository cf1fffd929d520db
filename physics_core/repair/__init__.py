"""Mends what poor capture gets wrong, and leaves good capture as it is."""

from .faults import Fault, repaired

__all__ = ["Fault", "repaired"]
