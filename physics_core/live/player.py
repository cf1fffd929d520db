"""The worker's side of live mode."""

from __future__ import annotations

from pathlib import Path

import msgspec

from ..files.atomic import replacing
from ..shot import Shot
from ..staging.live_stage import lap_stage
from .lap import Lap
from .messages import Inputs


class Player:
    """It plays only when it is asked to, so the machine's speed never reaches the physics."""

    def __init__(self, frame_file: Path) -> None:
        self._frame_file = frame_file
        self._lap: Lap | None = None

    def begin(self, shot: Shot) -> None:
        self._shot, self._stage = shot, lap_stage(shot)
        self._play([])

    def answer(self, request: bytes) -> None:
        self._play(msgspec.json.decode(request, type=list[Inputs]))

    def close(self) -> None:
        if self._lap:
            self._lap.close()
            self._lap = None

    def _play(self, samples: list[Inputs]) -> None:
        if not (samples and self._lap):
            self.close()
            self._lap = Lap(self._shot, self._stage)
        for inputs in samples:
            self._lap.advance(inputs)
        with replacing(self._frame_file) as partial:
            partial.write_bytes(msgspec.msgpack.encode(self._lap.frame()))
