"""Live mode in the core: a lap that is played by hand, against a bake of what was done in it."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.directing import Hit, Outcome, Pin
from poise.physics_core.errors import InputError
from poise.physics_core.live.lap import Lap
from poise.physics_core.live.messages import Grab, Inputs, Move
from poise.physics_core.maths import rotations as rot
from poise.physics_core.scene.followed_motion import FollowedTrack, offset_of, shift_and_turn
from poise.physics_core.scenery import Furniture, Motion
from poise.physics_core.simulation import simulate
from poise.physics_core.staging.live_stage import lap_stage
from sets import on, path, still
from shots import captured, track

RATE_HZ, ON_A_TICK = 30, 3


def played(shot, inputs, samples):
    """Its frames, from the first. `inputs` are by the sample that they lead to."""
    with closing(Lap(shot, lap_stage(shot))) as lap:
        frames = [lap.frame()]
        for sample in range(1, samples):
            lap.advance(inputs.get(sample, Inputs()))
            frames.append(lap.frame())
    return frames


def joints_m(frames):
    return np.array([frame.characters[0].clip.positions_m[0] for frame in frames])


def assert_same(frames, take):
    seen_m = joints_m(frames)[::ON_A_TICK]
    assert np.abs(seen_m - take.clip.positions_m[: len(frames) : ON_A_TICK]).max() < 1e-9


def dragged(first, last, by_m):
    """An offset for each sample after the first."""
    shares = np.minimum(np.arange(1, last - first + 1) / 12, 1)
    offsets = (offset_of(share * np.array(by_m), rot.IDENTITY) for share in shares)
    return dict(enumerate(offsets, first + 1))


def keyed(start_m, offsets, samples):
    """As single-precision keys would give it."""
    held = [offsets.get(min(at, max(offsets)), (0,) * 6) for at in range(samples)]
    return path(
        (start_m + np.array([shift_and_turn(o)[0] for o in held])).astype("f4").astype(float)
    )


def test_a_pull_and_a_hit_past_the_clips_end_bake_as_they_were_played():
    shot = still(1.0, live_s=0.0)
    start_m = shot.clip.positions_m[0, shot.ragdoll.index("hand.L")].astype("f4").astype(float)
    offsets, hit = (
        dragged(15, 50, (0.9, -0.4, 0.3)),
        Hit(2.2, "shove", (0.3, 1, 0), outcome=Outcome()),
    )
    inputs = {sample: Inputs(hand=offset) for sample, offset in offsets.items()}
    inputs[16].grab, inputs[67] = Grab(0, "hand.L", tuple(start_m)), Inputs(hits=[(0, hit)])
    frames = played(shot, inputs, 105)

    held = np.isin(np.arange(105), list(offsets))
    pin = Pin("Pull", "hand.L", held, keyed(start_m, offsets, 105), elastic=True)
    take = simulate(replace(shot, live_s=4.5, pins=(pin,), hits=(hit,)))
    assert_same(frames, take)
    assert take.fell_at_s is None
    assert min(take.recovery_steps_s) < 2.2 < max(take.recovery_steps_s)
    assert track(shot, take, "pelvis")[60, 0] > 0.2, "it went with the pull"
    moved_m = rot.length(joints_m(frames)[16:18] - joints_m(frames)[15]).max(axis=1)
    assert moved_m[-1] > 0.005, "the hand has moved two frames after the pull began"


def test_a_wall_that_is_moved_by_hand_strikes_a_walker_as_its_keys_do():
    wall = Furniture("ledge", (-1.0, -1.5, 2.0), 0.0, (0.2, 3.0, 2.0), 0.0).collider
    shot, offsets = on(captured(live_s=0.0), wall), dragged(20, 32, (1.0, 0, 0))
    frames = played(shot, {at: Inputs(moves=[Move(False, 0, o)]) for at, o in offsets.items()}, 60)
    moving = replace(wall, motion=keyed(wall.motion.positions_m[0], offsets, 60))
    take = simulate(on(shot, moving))
    assert_same(frames, take)
    assert 20 / RATE_HZ < take.hits_s[0] < 33 / RATE_HZ


@pytest.mark.parametrize(("kind", "least_s", "most_s"), [(None, 4, 4.1), ("tackle", 3.5, 8)])
def test_a_lap_is_over_once_the_clip_has_played_or_the_body_lies_still(kind, least_s, most_s):
    shot = captured("walk", 1, live_s=0.0, hits=(Hit(0.2, kind, (1, 0, 0)),) if kind else ())
    with closing(Lap(shot, lap_stage(shot))) as lap:
        while not (frame := lap.frame()).is_over:
            lap.advance(Inputs())
    assert least_s <= frame.sample / shot.clip.rate_hz <= most_s


def test_a_followed_track_meets_its_samples_and_knows_nothing_of_later_ones():
    random = np.random.default_rng(0)
    motion = path(random.normal(0, 0.1, (8, 3)), random.normal(0, 0.3, (8, 3)))
    whole = FollowedTrack(motion, RATE_HZ, np.zeros(3))
    begun = FollowedTrack(
        Motion(motion.rotations[:4], motion.positions_m[:4]), RATE_HZ, np.zeros(3)
    )
    for sample in range(8):
        pose = whole.at(sample / RATE_HZ)
        assert pose.position_m == pytest.approx(motion.positions_m[sample], abs=2e-4)
        assert pose.rotation == pytest.approx(motion.rotations[sample], abs=2e-4)
    for time_s in random.uniform(0, 3 / RATE_HZ, 20):
        assert all(map(np.array_equal, whole.at(time_s), begun.at(time_s)))


def test_what_a_live_shot_cannot_do_is_refused():
    with pytest.raises(InputError, match="A live shot is a draft"):
        still(1.0, live_s=2.0, effort="final")
    with pytest.raises(InputError, match="is elastic"):
        Pin("Pull", "head", np.ones(1), to_prop=0, elastic=True)
