"""Videos, contact sheets and strips of a take."""

from .render import write_strip

__all__ = ["write_strip"]
