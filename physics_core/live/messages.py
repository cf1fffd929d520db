"""What Blender and the worker tell each other in live mode. Nothing here loads the engine."""

from __future__ import annotations

import numpy as np
from msgspec import Struct

from ..directing import Hit
from ..ragdoll import Vector
from ..scene.followed_motion import Offset
from ..skeleton import Clip


class Grab(Struct):
    who: int
    body: str
    at_m: Vector
    """Where the hand starts."""


class Move(Struct):
    is_prop: bool
    index: int
    """Among the shot's props or its colliders."""
    offset: Offset


class Inputs(Struct, omit_defaults=True):
    """All that the user does from one sample to the next."""

    hits: list[tuple[int, Hit]] = []
    """Each with its character. None starts before the earlier sample."""
    grab: Grab | None = None
    hand: Offset | None = None
    """From where the latest grab started, while it holds."""
    moves: list[Move] = []
    releases: list[tuple[int, float]] = []
    """Props, each with when it is let go [s]."""


class Poses(Struct):
    rotations: bytes
    positions_m: bytes

    @classmethod
    def of(cls, rotations: np.ndarray, positions_m: np.ndarray) -> Poses:
        return cls(rotations.tobytes(), positions_m.tobytes())

    @property
    def clip(self) -> Clip:
        """Of one sample."""
        rotations = np.frombuffer(self.rotations).reshape(1, -1, 3, 3)
        return Clip(1.0, rotations, np.frombuffer(self.positions_m).reshape(1, -1, 3))


class Frame(Struct):
    """The world on one sample."""

    sample: int
    characters: list[Poses]
    source_samples: list[int]
    """That each character's unsimulated bones are playing."""
    props: list[Poses]
    is_over: bool
    """Whether it is time for another lap."""
    samples_left: int
    """Until it has to be."""
