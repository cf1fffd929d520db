"""One performance of a live shot, from its first sample. It keeps only its latest moment.

Each input takes the course that it would in a bake of a shot that had it from the start: a hit
branches the run, and the rest is written into the stage just before the run reads it.
"""

from __future__ import annotations

import math
from bisect import insort
from dataclasses import replace

import numpy as np

from ..capture.cycles import period_samples
from ..control.common.base import Phase
from ..control.common.blows import dealt
from ..directing import Hit, Pin
from ..engine.pins import Tie
from ..maths import rotations as rot
from ..maths.plane import flat
from ..outcomes.attempts import Beat
from ..outcomes.briefs import brief_for, played
from ..rollout.loop import first_moment, moments_after, rehearsal_of
from ..rollout.substepping import Pushes
from ..scene.followed_motion import FollowedTrack, tick_of
from ..scene.keyed_motion import Track, on_ticks
from ..scene.prepared import release_s
from ..scenery import Motion
from ..shot import TICK_HZ, TICK_S, Push, Shot
from ..simulation.settling import is_calm, source_times_s
from ..staging.live_stage import with_blows
from ..staging.stage import Stage
from .messages import Frame, Grab, Inputs, Poses

_LINGERING_S = 2.0
"""A lap goes on for this long after the last thing that happened."""
_SHORTEST_S, _CLOSING_S = 4.0, 10.0
_ON_THE_SPOT_M, _HELD_M = 0.2, 0.005


class Lap:
    def __init__(self, shot: Shot, stage: Stage) -> None:
        """`stage` is the shot's `lap_stage`. Another lap may use it, unless an object is moved."""
        self._shot, self._sample, self._stirred_s = shot, 0, 0.0
        self._stage = stage = replace(stage, shot=with_blows(stage.shot, shot), tugs=[*stage.tugs])
        self._moment = first_moment(stage)
        self._felt: Pushes = ((),) * len(stage.parts)
        self._coming = moments_after(stage, self._moment, self._felt)
        self._blows: list[tuple[int, Push | Hit]] = []
        for who, character in enumerate(stage.shot.characters):
            for blow in character.disturbances:
                self._expect(who, blow)
        self._held = np.zeros(len(stage.shot.clip.times_s))
        """The samples on which the latest grab holds."""
        self._source_s = [0.0] * len(stage.parts)
        self._due_s = _usual_end_s(shot, stage)

    def close(self) -> None:
        self._coming.close()

    def advance(self, inputs: Inputs) -> None:
        """To the next sample."""
        stage, rate_hz = self._stage, self._shot.clip.rate_hz
        self._sample += 1
        self._take(inputs)
        while self._moment.tick < tick_of(self._sample, rate_hz):
            while self._blows and math.floor(self._blows[0][1].start_s * TICK_HZ) <= self._tick:
                self._strike(*self._blows.pop(0))
            self._moment = next(self._coming)
        is_quiet = all(is_calm(stage, self._tick, actor) for actor in self._moment.actors)
        if inputs != Inputs() or not is_quiet:
            self._stirred_s = self._tick * TICK_S
        for who, (part, actor) in enumerate(zip(stage.parts, self._moment.actors, strict=True)):
            if part.shot.assist and part.shot.kind.takes_assist:
                part.prepared(rehearsal_of).get_ahead_of(self._tick)
            if actor.controller.clock is not None and actor.controller.part is part:
                self._source_s[who] = actor.controller.clock * TICK_S

    def frame(self) -> Frame:
        stage, rate_hz = self._stage, self._shot.clip.rate_hz
        time_s, characters, samples = self._sample / rate_hz, [], []
        early_s = time_s - self._tick * TICK_S
        for who, actor in enumerate(self._moment.actors):
            state, own = actor.state, self._shot.characters[who]
            rotations = rot.from_vector(state.spins_rad_s * early_s) @ state.rotations
            com_m = state.com_m + state.com_m_s * early_s
            com_m += stage.offsets_m(who, time_s, actor.fell_at_s)
            characters.append(
                Poses.of(rotations, stage.parts[who].model.origins_m(rotations, com_m))
            )
            source_s = float(source_times_s(own, np.array(self._source_s[who])))
            samples.append(round(source_s * rate_hz))
        props = []
        for solid, row in zip(stage.setting.solids, self._moment.props, strict=True):
            turn, centre_m = rot.from_quaternion(row[3:7]), row[:3] + row[7:10] * early_s
            props.append(Poses.of(turn, centre_m - turn @ solid.centre_m + stage.setting.origin_m))
        left = len(self._held) - 1 - self._sample
        return Frame(self._sample, characters, samples, props, self._is_over or not left, left)

    @property
    def _tick(self) -> int:
        return self._moment.tick

    @property
    def _is_over(self) -> bool:
        time_s, actors = self._tick * TICK_S, self._moment.actors
        all_lie = all(actor.controller.phase is Phase.FALLING for actor in actors)
        is_due = time_s >= self._due_s or all_lie
        return is_due and not self._blows and time_s > self._stirred_s + _LINGERING_S

    def _expect(self, who: int, blow: Push | Hit) -> None:
        insort(self._blows, (who, blow), key=lambda pair: pair[1].start_s)

    def _take(self, inputs: Inputs) -> None:
        setting, rate_hz = self._stage.setting, self._shot.clip.rate_hz
        for who, hit in inputs.hits:
            self._expect(who, hit.rounded())
        if inputs.grab:
            self._grab(inputs.grab)
        if inputs.hand is not None or self._held[self._sample - 1]:
            tug, self._held[self._sample] = self._stage.tugs[-1], inputs.hand is not None
            tug.held[:] = on_ticks(self._held, rate_hz, len(tug.held)) > 0.5
            if inputs.hand is not None:
                _followed(tug.track).move_to(self._sample, inputs.hand)
        for move in inputs.moves:
            track = setting.solids[move.index].track if move.is_prop else setting.tracks[move.index]
            _followed(track).move_to(self._sample, move.offset)
        for index, time_s in inputs.releases:
            setting.solids[index] = setting.solids[index]._replace(
                release_s=release_s(time_s, rate_hz)
            )

    def _grab(self, grab: Grab) -> None:
        """The hand has let go for at least a sample."""
        stage, start = self._stage, Motion.still(grab.at_m)
        self._held = np.zeros_like(self._held)
        pin = Pin("Pull", grab.body, self._held, start, elastic=True)
        held = np.zeros(stage.parts[0].ticks, bool)
        stage.tugs.append(Tie(pin, grab.who, held, stage.setting.track(start)))

    def _strike(self, who: int, blow: Push | Hit) -> None:
        """A search runs ahead, past what the user may do next, so its choice is played anew."""
        beat = Beat(self._stage, self._moment, self._felt, who)
        brief = brief_for(self._stage, who, blow)
        kept = played(beat, dealt(blow, beat.part.model, beat.actor.state), brief)
        kept.close()
        self._coming.close()
        attempt = beat.attempt(kept.reading)
        self._coming, self._felt = attempt.coming, attempt.pushes
        self._stirred_s = self._tick * TICK_S


def _followed(track: Track | None) -> FollowedTrack:
    assert isinstance(track, FollowedTrack)
    return track


def _usual_end_s(shot: Shot, stage: Stage) -> float:
    """A clip plays once. One that holds a pose, or cycles on the spot, need hardly start again."""
    clip, size, recorded_s = shot.clip, shot.ragdoll.size, shot.live_s or 0.0
    is_held = np.ptp(clip.positions_m, axis=0).max() < _HELD_M * size and shot.kind.plays_clip
    if not is_held and period_samples(clip, size) is None:
        return max(clip.duration_s, recorded_s)
    hips_m = flat(clip.positions_m[:, 0])
    if abs(hips_m[-1] - hips_m[0]) > _ON_THE_SPOT_M * size:
        return max(clip.duration_s, recorded_s, _SHORTEST_S)
    return max(stage.shot.clip.duration_s - _CLOSING_S, recorded_s)
