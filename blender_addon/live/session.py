"""One run of live mode. It is driven by `tick`, never waits, and holds none of Blender's data."""

from __future__ import annotations

from collections import deque
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ...physics_core.control.common.blows import hit_for
from ...physics_core.directing import Hit, Outcome
from ...physics_core.errors import InputError, require
from ...physics_core.live.messages import Frame, Grab, Inputs
from ...physics_core.maths.rotations import IDENTITY, Array
from ...physics_core.ragdoll import as_vector
from ...physics_core.scene.followed_motion import NOWHERE, Offset, offset_of
from ..figure import Figure, Place
from ..pipeline.character import Job
from ..preparing import prepare_saved
from ..processes.simulation_client import LiveWorker
from ..properties.to_settings import settings_of
from ..scene.solids import surface_of
from ..settings import MAX_FRAME, Settings
from .changes import scene_state
from .movers import Channels, Movers, by_uid, put_back
from .pace import Pace
from .performance import Performance, PlayedHit, Pull
from .showing import Showing

_LOOKING_S = 0.15
"""How often the settings are looked at. A change counts once it has stood for as long."""
_NEVER_S = 1e6


class Session:
    current: ClassVar[Session | None] = None
    """The one that the panel started."""

    def __init__(self, armature: Any) -> None:
        self._uid, self._places = armature.session_uid, dict[int, Channels]()
        self._objects_before, self._made_solid = set(by_uid()), set[int]()
        self.frame: Frame | None = None
        self.pace: Pace | None = None
        self.hand: tuple[int, Place, Array] | None = None
        """Whom it holds, where it took hold, and how far it has gone [units]."""
        self._hits = deque[tuple[int, Place, Array, float | None]]()
        self._looked_s = 0.0
        self._wants_lap = self._is_outdated = self._is_changing = False
        self._earlier: Performance | None = None
        self._read()
        self.worker = LiveWorker()
        self._start()

    @property
    def job(self) -> Job:
        return self._lap.job

    @property
    def figures(self) -> list[Figure]:
        """As they are shown."""
        unit_m, poses = self.job.source.metres_per_unit, self.frame.characters if self.frame else ()
        cast = zip(self.job.shot.characters, poses, strict=False)
        return [Figure(shot.ragdoll, pose.clip, unit_m) for shot, pose in cast]

    @property
    def frame_number(self) -> int:
        return self._lap.frame_of(self.frame.sample if self.frame else 0)

    @property
    def to_keep(self) -> Performance | None:
        """This lap; or, until something happens in it, the last in which something did."""
        return self._lap if self._lap.is_eventful else self._earlier

    def hit(self, who: int, place: Place, direction: Array, kick_m_s: float | None) -> None:
        """`kick_m_s` is what it would add to an adult's speed. None is the usual for that part."""
        self._hits.append((who, place, direction, kick_m_s))

    def start_again(self) -> None:
        self._wants_lap = True

    def tick(self, now_s: float, is_editing: bool = False) -> bool:
        """Returns whether it has shown a new frame. `is_editing` is true during a user's drag.

        Raises `InputError` or `WorkerError` if it cannot go on.
        """
        objects = by_uid()
        cast = (job.armature_uid for job in (self.job, *self.job.others))
        require(
            all(uid in objects for uid in cast), "Live has stopped, as a character was deleted."
        )
        arrived = self.worker.answer() if self.worker.is_busy else None
        if arrived:
            self.frame = arrived
        if now_s > self._looked_s + _LOOKING_S:
            self._look(objects[self._uid], now_s)
        is_whole = objects.keys() >= self._objects
        if self._is_outdated or not is_whole:
            if not (self.worker.is_busy or is_editing or self._is_changing):
                self._read_again()
                self._earlier = None
            return False
        if not self.worker.is_busy:
            self._go_on(now_s, is_editing)
        if arrived and self.frame is arrived:
            self._showing.show(arrived)
        return arrived is not None

    def record(self) -> Any:
        """Keeps what happened as hits, pins and keys, and returns the armature. Close it next."""
        if (performance := self.to_keep) is None:
            raise InputError(
                "Nothing has happened yet; pull or hit the character, and then record."
            )
        self._showing.end()
        self._make_solid(performance)
        performance.keep()
        self._places, self._made_solid = {}, set()
        return by_uid()[self._uid]

    def close(self, *, in_scene: bool = True) -> None:
        """Puts back what was moved, unless its file is going."""
        self.worker.close()
        if in_scene:
            put_back(self._places)
            for uid, owner in by_uid().items():
                if uid in self._made_solid:
                    owner.poise_solid.property_unset("solid")
            self._showing.end()

    def _read(self) -> None:
        armature = by_uid()[self._uid]
        job = prepare_saved(armature, _live_settings)
        self._lap, self._showing = Performance(job, Movers(job)), Showing(job)
        self._objects, self._earlier = set(by_uid()), None
        self._state = self._seen = scene_state(armature)
        self._is_outdated = self._is_changing = False
        places = self._lap.movers.places.items()
        self._places = {uid: at for uid, at in places if uid in self._objects_before} | self._places

    def _read_again(self, in_hand: frozenset[int] = frozenset()) -> None:
        earlier = self.to_keep
        self._showing.end()
        self._make_solid(self._lap)
        self._read()
        self._earlier = earlier
        self._start(in_hand)

    def _make_solid(self, performance: Performance) -> None:
        """Or a wall in the clip's way would be taken for one that the clip passes through."""
        for uid, owner in by_uid().items():
            if uid in performance.moves and surface_of(owner).solid == "automatic":
                owner.poise_solid.solid = "always"
                self._made_solid.add(uid)

    def _look(self, armature: Any, now_s: float) -> None:
        self._looked_s, before, self._seen = now_s, self._seen, scene_state(armature)
        self._is_outdated, self._is_changing = self._seen != self._state, self._seen != before

    def _start(self, in_hand: frozenset[int] = frozenset()) -> None:
        """On a new stage. The props `in_hand` wait to be let go."""
        job, scenery = self.job, self.job.shot.scenery
        props = tuple(
            replace(prop, release_s=_NEVER_S) if uid in in_hand else prop
            for uid, prop in zip(job.prop_uids, scenery.props, strict=True)
        )
        self.worker.begin(replace(job.shot, scenery=replace(scenery, props=props)))
        self._begin_lap()
        self._lap.releases = dict.fromkeys(in_hand)

    def _begin_lap(self) -> None:
        self._lap, self._earlier = Performance(self.job, self._lap.movers), self.to_keep
        self._pull: Pull | None = None
        self.hand, self.pace, self._wants_lap = None, None, False
        self._hits.clear()

    @property
    def _in_hand(self) -> set[int]:
        return {uid for uid, frame in self._lap.releases.items() if frame is None}

    def _go_on(self, now_s: float, is_editing: bool) -> None:
        assert self.frame is not None
        lap, clock, moved = self._lap, self.job.source.clock, self._lap.movers.moved()
        props = {uid for uid, mover in lap.movers.all.items() if mover.is_prop} - self._in_hand
        let_go = {uid: lap.moves.get(uid, [NOWHERE])[-1] for uid in props}
        if picked_up := {uid for uid in props if moved.get(uid, NOWHERE) != let_go[uid]}:
            self._read_again(frozenset(picked_up))  # A prop is only ever let go once in a take.
        elif (
            self._wants_lap
            or not self.frame.samples_left
            or (self.frame.is_over and not is_editing)
        ):
            if not (moved or lap.moves):
                self.worker.play([])
                self._begin_lap()
            elif not is_editing:
                self._read_again()
        else:
            self.pace = self.pace or Pace(clock.timeline.fps / clock.timeline.stretch, now_s)
            if count := min(self.pace.due(lap.samples, now_s), self.frame.samples_left):
                self.worker.play(self._inputs(count, moved, is_editing))

    def _inputs(self, count: int, moved: dict[int, Offset], is_editing: bool) -> list[Inputs]:
        """For so many samples, over which all that has been moved gets to where it now is."""
        lap, clock, inputs = self._lap, self.job.source.clock, [Inputs() for _ in range(count)]
        while self._hits:
            who, place, direction, kick_m_s = self._hits.popleft()
            frame, (kind, strength) = lap.frame_of(lap.samples), hit_for(place.body, kick_m_s)
            way = as_vector(direction)
            hit = Hit(clock.at(frame), kind, way, place.body, strength, outcome=Outcome()).rounded()
            lap.hits.append(PlayedHit(who, place, frame, hit))
            inputs[0].hits.append((who, hit))
        self._add_hand(inputs)
        for uid in (moved.keys() | lap.moves.keys()) - (lap.releases.keys() - self._in_hand):
            so_far, offset = lap.moves.setdefault(uid, [NOWHERE]), moved.get(uid, NOWHERE)
            if offset != so_far[-1]:
                so_far += so_far[-1:] * (lap.samples + 1 - len(so_far))
                for each, step in zip(inputs, _steps(so_far[-1], offset, count), strict=True):
                    so_far.append(step)
                    each.moves += lap.movers.moves(uid, step)
        for uid in () if is_editing else self._in_hand:
            lap.releases[uid] = frame = lap.frame_of(lap.samples + count + 1)
            inputs[0].releases.append((self.job.prop_uids.index(uid), clock.at(frame)))
        lap.samples += count
        return inputs

    def _add_hand(self, inputs: list[Inputs]) -> None:
        unit_m = self.job.source.metres_per_unit
        if self.hand is None or (self._pull and self._pull.place is not self.hand[1]):
            self._pull = None
            return
        who, place, gone = self.hand
        if self._pull is None:
            place.centre[:] = place.centre.astype(np.float32)  # As its handle will have it.
            self._pull = Pull(who, place, self._lap.samples, [])
            self._lap.pulls.append(self._pull)
            inputs[0].grab = Grab(who, place.body, as_vector(place.centre * unit_m))
        hand, offset = self._pull.hand, offset_of(gone * unit_m, IDENTITY)
        steps = _steps(hand[-1] if hand else NOWHERE, offset, len(inputs))
        for each, step in zip(inputs, steps, strict=True):
            hand.append(step)
            each.hand = step


def _steps(start: Offset, end: Offset, count: int) -> list[Offset]:
    steps = np.rint(np.linspace(start, end, count + 1)[1:]).astype(int)
    return list(map(tuple, steps.tolist()))


def _live_settings(armature: Any) -> Settings:
    saved = settings_of(armature)
    return replace(saved, live_until=-MAX_FRAME if saved.live_until is None else saved.live_until)
