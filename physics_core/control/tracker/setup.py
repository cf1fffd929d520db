"""What the biped tracker prepares from a part, once for all of its runs."""

from __future__ import annotations

from ..common.part import Part
from .support_contacts import Soles
from .tasks import TaskMaker
from .terrain_adaptation import Underfoot


class BipedSetup:
    def __init__(self, part: Part) -> None:
        self.soles = Soles(part.model, part.reference)
        self.tasks = TaskMaker(part.model, part.footfalls)
        self.underfoot = Underfoot(part.model, part.reference, part.footfalls)
