"""What a user did in one lap, and how that becomes the scene's own hits, pins and keys."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...physics_core.directing import Hit
from ...physics_core.maths.rotations import Array
from ...physics_core.scene.followed_motion import NOWHERE, Offset, shift_and_turn
from .. import directing
from ..animation.evaluation_scene import ancestors
from ..animation.fcurves import new_action, write_curves
from ..animation.object_sampling import rigid_part
from ..animation.playback import alone, play
from ..animation.rotation_channels import rotation_channel, to_matrices, to_values
from ..figure import Place
from ..pipeline.character import Job
from ..pipeline.finishing import show, shows_take
from .movers import Movers, by_uid, put_back, world_of

_AFTERWARDS_S = 1.0
"""A take goes on for so long after what was seen, since it acts differently as its end nears."""
_GROUP = "Object Transforms"


class PlayedHit(NamedTuple):
    who: int
    place: Place
    frame: int
    hit: Hit


class Pull(NamedTuple):
    who: int
    place: Place
    after_sample: int
    hand: list[Offset]
    """On each sample that it holds."""


@dataclass
class Performance:
    job: Job
    movers: Movers
    hits: list[PlayedHit] = field(default_factory=list)
    pulls: list[Pull] = field(default_factory=list)
    moves: dict[int, list[Offset]] = field(default_factory=dict)
    """By object, on every sample until its latest move."""
    releases: dict[int, int | None] = field(default_factory=dict)
    """By prop that was picked up, the frame on which it was let go."""
    samples: int = 0
    """How many have been played, after the first."""

    @property
    def is_eventful(self) -> bool:
        return bool(self.hits or self.pulls or self.moves)

    def keep(self) -> None:
        """Writes it into the scene, so that Simulate gives it again."""
        objects, clock = by_uid(), self.job.source.clock
        cast = [objects[each.armature_uid] for each in (self.job, *self.job.others)]
        last_frame = self.frame_of(self.samples + _AFTERWARDS_S * clock.rate_hz)
        put_back(self.movers.places)
        if shows_take(cast[0]):
            show(cast[0], take=False)
        for who, place, frame, hit in self.hits:
            row = directing.add_hit_at(cast[who], place, hit.direction)
            row.frame, row.kind, row.strength, row.outcome = frame, hit.kind, hit.strength, "any"
        for pull in self.pulls:
            self._keep_pull(cast[pull.who], pull)
        self._keep_moves(objects)
        for uid, released in self.releases.items():
            objects[uid].poise_solid.release_frame = released or last_frame
        saved = cast[0].poise
        saved.live_until = max(last_frame, saved.live_until) if saved.use_live else last_frame
        saved.use_live = True

    def frame_of(self, sample: float) -> int:
        """The first of the timeline that is not before it."""
        clock = self.job.source.clock
        return int(np.ceil((clock.key_frames[0] + sample) * clock.timeline.stretch - 1e-6))

    def _keep_pull(self, armature: Any, pull: Pull) -> None:
        row = directing.add_pin_at(armature, pull.place, "Pull")
        row.elastic = True
        shifts_m = np.array([shift_and_turn(offset)[0] for offset in (NOWHERE, *pull.hand)])
        first = self.job.source.frames[0] + pull.after_sample
        locations = pull.place.centre + shifts_m / self.job.source.metres_per_unit
        action = _key(row.handle, first, {"location": locations})
        frames, held = first + np.array([0, 1, len(locations)]), np.array([[0], [1], [0]])
        write_curves(action, "poise_keys.held", "Pin", frames, held, holds=np.ones(3, bool))

    def _keep_moves(self, objects: dict[int, Any]) -> None:
        count = max(map(len, self.moves.values()), default=0)
        worlds = {
            objects[uid]: self.movers.worlds(
                world_of(objects[uid]), offsets + offsets[-1:] * (count - len(offsets))
            )
            for uid, offsets in self.moves.items()
        }
        for owner in sorted(worlds, key=lambda each: len(list(ancestors(each))), reverse=True):
            basis = worlds[owner]
            if parent := owner.parent:
                above = worlds.get(parent, np.array(world_of(parent)))
                basis = np.linalg.solve(above @ np.array(owner.matrix_parent_inverse), basis)
            mode, turns = owner.rotation_mode, rigid_part(basis)
            start = np.array(getattr(owner, rotation_channel(mode)))
            # As changes to its own values, so that mirroring and delta transforms need no model.
            turns = to_matrices(start[None], mode) @ turns[0].T @ turns
            channels = {"location": np.array(owner.location) + (basis - basis[0])[:, :3, 3]}
            if np.ptp(turns, axis=0).max() > 1e-6:
                channels[rotation_channel(mode)] = to_values(turns, mode, start)
            _key(owner, self.job.source.frames[0], channels)


def _key(owner: Any, first_frame: int, channels: dict[str, Array]) -> Any:
    """Gives it an action with a key on each frame on which it starts, goes on or stops moving."""
    action = new_action(f"{owner.name} Live", None, "", owner.name)
    for name, values in channels.items():
        moving = np.diff(values, axis=0).any(axis=1)
        kept = np.flatnonzero(np.append(moving, False) | np.append(not moving.any(), moving))
        write_curves(action, name, _GROUP, first_frame + kept, values[kept])
    play(owner, alone(owner, action))
    return action
