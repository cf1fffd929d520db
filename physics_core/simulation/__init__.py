"""Shot in, take out."""

from .simulator import Simulator, simulate

__all__ = ["Simulator", "simulate"]
