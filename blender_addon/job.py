"""One bake from Blender's side: `prepare`, simulate the shot anywhere, then `finish`."""

from .character_job import Job
from .finishing import finish, show, shows_take
from .preparing import prepare

__all__ = ["Job", "finish", "prepare", "show", "shows_take"]
