"""What a .blend saves."""

from .armature import is_registered, register, unregister
from .to_settings import saved_problems

__all__ = ["is_registered", "register", "saved_problems", "unregister"]
