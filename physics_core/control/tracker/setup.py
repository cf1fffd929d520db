"""What the trackers prepare from a part, once for all of its runs."""

from __future__ import annotations

from ..common.part import Part
from .creature_steps import Paws
from .support_contacts import Soles
from .tasks import TaskMaker
from .terrain_adaptation import Underfoot


class BipedSetup:
    def __init__(self, part: Part) -> None:
        self.soles = Soles(part.model, part.reference)
        self.tasks = TaskMaker(part.model, part.footfalls)
        self.underfoot = Underfoot(part.model, part.reference, part.footfalls)


def paws_of(part: Part) -> Paws:
    return Paws(part.model, part.reference)
