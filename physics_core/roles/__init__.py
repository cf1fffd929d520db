"""Which bone plays which part of the body."""

from .assignment import find_roles

__all__ = ["find_roles"]
