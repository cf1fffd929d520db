"""Faults put into good capture, which the repair must take out again."""

import numpy as np
import pytest

from poise.physics_core.maths import rotations as rot
from poise.physics_core.repair import repaired
from poise.physics_core.skeleton import Clip, Skeleton
from shots import captured


def capture(name="walk", cycles=3):
    shot = captured(name, cycles)
    names, parents = shot.ragdoll.names, tuple(body.parent for body in shot.ragdoll.bodies)
    roles = {role: body for body, role in enumerate(names)}
    return Skeleton(names, parents, np.zeros((len(names), 3))), shot.clip, roles


def mend(spoil, name="walk", cycles=3):
    """The faults that are found, and how far each joint then is from the good clip's."""
    skeleton, good, roles = capture(name, cycles)
    clip, faults = repaired(skeleton, spoil(good), roles, on_level_ground=True)
    return faults, clip.positions_m - good.positions_m


@pytest.mark.parametrize(
    "clip", [("walk", 3), ("run", 4), ("backflip", 1), ("punch", 1), ("sit", 1)]
)
def test_good_capture_is_left_alone(clip):
    skeleton, good, roles = capture(*clip)
    same, faults = repaired(skeleton, good, roles, on_level_ground=True)
    assert same is good and faults == []


@pytest.mark.parametrize("sample", [0, 40, -1])
def test_one_bad_frame_is_bridged_and_named(sample):
    def flipped(clip):
        bad = clip.shifted(-clip.positions_m[sample, 0]).turned(rot.from_vector(np.pi * rot.UP))
        bad, rotations = (
            bad.shifted(clip.positions_m[sample, 0] + 0.2 * rot.UP),
            clip.rotations.copy(),
        )
        positions_m = clip.positions_m.copy()
        rotations[sample], positions_m[sample] = bad.rotations[sample], bad.positions_m[sample]
        return Clip(clip.rate_hz, rotations, positions_m)

    (fault,), errors_m = mend(flipped)
    assert f"on frame {sample % len(errors_m) + 1}:" in fault.sentence(lambda at: at + 1)
    assert rot.length(errors_m).max() < 0.05
    assert rot.length(np.delete(errors_m, sample, axis=0)).max() < 1e-6


def test_jitter_is_smoothed_and_bones_keep_their_lengths():
    random, (skeleton, good, roles) = np.random.default_rng(0), capture()
    noise = rot.from_vector(random.normal(0, 0.035, good.positions_m.shape))
    rotations, positions_m = noise @ good.rotations, good.positions_m.copy()
    positions_m[:, 0] += random.normal(0, 0.01, positions_m[:, 0].shape)
    for bone, parent in enumerate(skeleton.parents[1:], 1):
        offsets_m = good.positions_m[:, bone] - good.positions_m[:, parent]
        positions_m[:, bone] = positions_m[:, parent] + rot.rotate(noise[:, parent], offsets_m)
    noisy = Clip(good.rate_hz, rotations, positions_m)
    clip, (fault,) = repaired(skeleton, noisy, roles, on_level_ground=True)
    before_m, after_m = (rot.length(c.positions_m - good.positions_m).mean() for c in (noisy, clip))
    assert fault.kind == "jitter" and after_m < 0.7 * before_m
    shins_m = clip.positions_m[:, roles["shin.L"]] - clip.positions_m[:, roles["foot.L"]]
    assert np.ptp(rot.length(shins_m)) < 1e-4


def test_height_that_drifts_is_put_back():
    (fault,), errors_m = mend(lambda c: c.shifted(np.outer(0.04 * c.times_s, rot.UP)), "sit", 1)
    assert fault.kind == "drifting height"
    assert np.abs(errors_m).max() < 0.02


def test_pinned_hips_follow_the_feet_again():
    (fault,), errors_m = mend(lambda clip: clip.shifted(-clip.positions_m[:, 0]), "sit", 1)
    assert fault.kind == "pinned hips"
    assert np.ptp(errors_m, axis=(0, 1)).max() < 0.02


def test_a_tilted_floor_is_levelled_and_a_ramp_is_not_tilted():
    (fault,), errors_m = mend(lambda clip: clip.turned(rot.from_vector(np.array([0.14, 0, 0]))))
    assert fault.kind == "a tilted floor"
    assert np.ptp(errors_m[..., 2]) < 0.06  # from 50 cm
    faults, _ = mend(lambda clip: clip.shifted(np.outer(-0.1 * clip.positions_m[:, 0, 1], rot.UP)))
    assert "a tilted floor" not in [each.kind for each in faults]


def test_heights_are_left_alone_where_the_scene_may_explain_them():
    skeleton, good, roles = capture("sit", 1)
    lifted = good.shifted(np.outer(0.04 * good.times_s, rot.UP))
    assert repaired(skeleton, lifted, roles, on_level_ground=False) == (lifted, [])
