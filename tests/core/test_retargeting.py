"""Motion carried between generated rigs, judged by where the joints go."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.errors import InputError
from poise.physics_core.maths import rotations as rot
from poise.physics_core.retargeting import Performer, retarget
from poise.physics_core.roles import find_roles
from rigs import HUMAN, posed, swaying

SIDES = (("Left", 1), ("Right", -1))
DIGITS = {"Thumb": -0.04, "Index": -0.025, "Middle": 0.0, "Ring": 0.025}
"""Where each starts across the palm. The figure faces -Y."""


def resting(name, times_s):
    return np.zeros((len(times_s), 3))


def performer(rows=HUMAN, angles=swaying, rest=resting, seed=None):
    """With a seed, its bones have random axes and no names."""
    (skeleton, clip), (_, rest) = posed(rows, angles=angles), posed(rows, 1, rest)
    roles = find_roles(skeleton, clip)
    if seed is not None:
        axes = rot.from_vector(np.random.default_rng(seed).normal(size=(len(rows), 3)))
        clip, rest = (replace(each, rotations=each.rotations @ axes) for each in (clip, rest))
        tails = rot.rotate(rot.inverse(axes), skeleton.tail_in_bone_m)
        skeleton = replace(skeleton, names=tuple(map(str, range(len(rows)))), tail_in_bone_m=tails)
    return Performer(skeleton, roles, rest, clip)


def scaled(**factors):
    """The rows with these bones further from their parents."""

    def factor(name):
        return factors.get(name.removeprefix("Left").removeprefix("Right"), 1)

    return [(name, parent, np.multiply(at, factor(name))) for name, parent, at in HUMAN]


def at(figure, clip, *roles):
    return clip.positions_m[:, [figure.roles[role] for role in roles]]


def way(figure, clip, start, end):
    return rot.unit(np.diff(at(figure, clip, start, end), axis=1)[:, 0])


def squatting(name, times_s):
    """Over still feet, once `standing_on_its_feet` has moved it."""
    bend = np.outer(0.5 - 0.4 * np.cos(5 * times_s), (1, 0, 0))
    part = name.removeprefix("Left").removeprefix("Right")
    return {"UpLeg": -bend, "Leg": 2 * bend, "Foot": -bend, "Buttock": 0 * bend}.get(
        part, swaying(name, times_s)
    )


def standing_on_its_feet(figure):
    ankles_m = at(figure, figure.clip, "foot.L")[:, 0]
    return replace(
        figure, clip=figure.clip.shifted(at(figure, figure.rest, "foot.L")[0] - ankles_m)
    )


def test_a_clip_comes_back_on_its_own_rig_even_when_that_is_unnamed_and_has_other_axes():
    actor = standing_on_its_feet(performer(angles=squatting))
    same, _ = retarget(actor, performer())
    assert np.abs(same.positions_m - actor.clip.positions_m).max() < 1e-9
    other, bones = retarget(actor, performer(seed=1))
    moved_m = (other.positions_m - actor.clip.positions_m)[:, list(actor.roles.values())]
    assert rot.length(moved_m - moved_m[0, 0]).max() < 0.004
    assert set(actor.roles.values()) < set(bones)


def test_an_a_posed_rig_with_more_spine_bones_points_its_limbs_as_the_actor_does():
    def a_pose(name, times_s):
        return resting(name, times_s) + {"LeftArm": (0, 0.8, 0), "RightArm": (0, -0.8, 0)}.get(
            name, 0
        )

    extra = [("Spine", "Hips", (0, 0, 0.06)), ("Mid", "Spine", (0, 0, 0.07))]
    extra += [("Upper", "Mid", (0, 0, 0.07)), ("Spine1", "Upper", (0, 0, 0.07))]
    rows = [HUMAN[0], *extra, *HUMAN[3:]]
    actor, character = performer(), performer(rows, a_pose, a_pose, seed=2)
    clip, _ = retarget(actor, character)
    for limb in (("upper_arm.L", "forearm.L"), ("forearm.R", "hand.R"), ("pelvis", "head")):
        assert rot.dot(way(actor, actor.clip, *limb), way(character, clip, *limb)).min() > 0.995
    # The twist grows up the spine, and is not all in one bone.
    turned = clip.rotations[:, :5] @ rot.inverse(character.rest.rotations[:, :5])
    assert (np.diff(np.ptp(rot.to_vector(turned)[..., 2], axis=0)) > 0).all()


@pytest.mark.parametrize("build", [{"Leg": 0.5, "Foot": 0.7}, {"Leg": 1.4, "Buttock": 3.0}])
def test_planted_feet_stay_planted_on_other_legs(build):
    actor = standing_on_its_feet(performer(angles=squatting))
    character = performer(scaled(**build), seed=3)
    clip, _ = retarget(actor, character)
    assert np.ptp(at(character, clip, "foot.L", "foot.R"), axis=0).max() < 0.002
    assert np.ptp(at(character, clip, "pelvis")[..., 2]) > 0.1
    bones_m = rot.length(np.diff(at(character, clip, "thigh.L", "shin.L", "foot.L"), axis=1))
    assert np.ptp(bones_m, axis=0).max() < 1e-9


def test_hands_that_meet_still_meet_on_broad_shoulders():
    def praying(name, times_s):
        mirror = -1 if name.startswith("Right") else 1
        turn = {"Arm": -1.3, "ForeArm": -1.25}.get(
            name.removeprefix("Left").removeprefix("Right"), 0
        )
        return resting(name, times_s) + np.array([0, 0, mirror * turn])

    actor, character = performer(angles=praying), performer(scaled(Arm=1.8), seed=4)
    clip, _ = retarget(actor, character)
    acted_m, own_m = (
        rot.length(np.diff(at(figure, motion, "hand.L", "hand.R"), axis=1))
        for figure, motion in ((actor, actor.clip), (character, clip))
    )
    assert acted_m.max() < 0.15
    assert np.abs(own_m - acted_m).max() < 0.01


def with_fingers(palm_bones):
    rows = [row for row in HUMAN if not row[0].endswith("Finger")]
    for side, out in SIDES:
        for digit, across in DIGITS.items():
            reach = 0.03 if digit == "Thumb" else 0.09
            chain = [("Palm", (0.02 * out, across, 0))] * (palm_bones and digit != "Thumb")
            chain += [("1", ((reach - 0.02 * len(chain)) * out, across * (not chain), 0))]
            chain += [("2", (0.035 * out, 0, 0)), ("3", (0.025 * out, 0, 0))]
            names = [f"{side}Hand", *(f"{side}{digit}{end}" for end, _ in chain)]
            rows += zip(names[1:], names, (offset for _, offset in chain), strict=False)
    return rows


def test_a_finger_curls_its_match_on_a_hand_with_palm_bones():
    def pointing(name, times_s):
        return swaying(name, times_s) + np.array([0, 0.7 * name.startswith("LeftMiddle"), 0])

    actor, rows = performer(with_fingers(False), pointing), with_fingers(True)
    clip, _ = retarget(actor, performer(rows, seed=5))
    names = [row[0] for row in rows]
    for digit in DIGITS:
        bones = [f"Left{digit}{joint}" for joint in "123"]
        own_m = clip.positions_m[:, [names.index(name) for name in bones]]
        acted_m = actor.clip.positions_m[:, [actor.skeleton.names.index(name) for name in bones]]
        assert rot.dot(*(rot.unit(np.diff(each, axis=1)) for each in (own_m, acted_m))).min() > 0.99


def test_a_creature_s_motion_is_refused_in_one_sentence():
    human = performer()
    beast = replace(performer(seed=6), roles={"pelvis": 0, "+1": 1})
    with pytest.raises(InputError, match="is a creature's and the character is a humanoid"):
        retarget(beast, human)


def test_it_starts_where_the_character_stands_and_faces():
    turn, character = rot.from_vector(np.pi / 2 * rot.UP), performer(seed=7)
    rest, own = (
        each.turned(turn).shifted(np.array([3.0, 1, 0]))
        for each in (character.rest, character.clip)
    )
    clip, _ = retarget(performer(), replace(character, rest=rest, clip=own))
    assert clip.positions_m[0, 0, :2] == pytest.approx((3, 1), abs=0.02)
    assert way(character, clip, "thigh.R", "thigh.L")[0] == pytest.approx((0, 1, 0), abs=0.05)
