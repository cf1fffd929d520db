"""Puts one skeleton's motion on another."""

from .anatomy import Performer
from .transfer import retarget

__all__ = ["Performer", "retarget"]
