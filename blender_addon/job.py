"""One bake from Blender's side: `prepare`, simulate the shot anywhere, then `finish`."""

from .pipeline.character import Job
from .pipeline.finishing import finish, show, shows_take
from .preparing import prepare

__all__ = ["Job", "finish", "prepare", "show", "shows_take"]
