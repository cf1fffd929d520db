"""Roles, size and lead-in, found from generated skeletons."""

from dataclasses import replace

import numpy as np
import pytest

from poise.physics_core.capture.calibration_pose import lead_in_samples
from poise.physics_core.capture.scale import infer_metres_per_unit, mistaken_up
from poise.physics_core.capture.slow_motion import natural_rate_hz
from poise.physics_core.errors import InputError
from poise.physics_core.maths.rotations import from_vector
from poise.physics_core.roles import find_roles
from poise.physics_core.roles.by_name import named_roles
from poise.physics_core.skeleton import Clip
from rigs import BONES, HUMAN, posed, swaying

SPELLINGS = {
    "Mixamo": ("mixamorig1:{Side}{}", "UpLeg Leg Foot Arm ForeArm Hand"),
    "numbered": ("{Side}{}_057", "UpLeg Leg Foot Arm ForeArm Hand"),
    "DAZ": ("{s}{}", "Thigh Shin Foot Shldr ForeArm Hand"),
    "Biped": ("Bip001 {S} {}", "Thigh Calf Foot UpperArm Forearm Hand"),
    "Unreal": ("{}_{s}", "thigh calf foot upperarm lowerarm hand"),
    "VRoid": ("J_Bip_{S}_{}", "UpperLeg LowerLeg Foot UpperArm LowerArm Hand"),
    "Rigify": ("DEF-{}.{S}", "thigh shin foot upper_arm forearm hand"),
    "joints": ("{Side}_{}", "HIP KNEE ANKLE SHOULDER ELBOW WRIST"),
}


def nameless(skeleton):
    return replace(skeleton, names=tuple(f"Node_{bone}" for bone in range(len(skeleton.names))))


def moved(clip, turn=(0, 0, 0), scale=1.0, lift=0.0):
    rotation = from_vector(np.array(turn, float))
    positions = clip.positions_m @ rotation.T * scale + (0, 0, lift)
    return Clip(clip.rate_hz, rotation @ clip.rotations, positions)


def found_by_shape(skeleton, clip):
    return {role: skeleton.names[b] for role, b in find_roles(nameless(skeleton), clip).items()}


def without(*parts):
    return tuple(row for row in HUMAN if not row[0].endswith(parts))


@pytest.mark.parametrize("family", SPELLINGS)
def test_names_alone_give_the_limbs(family):
    pattern, words = SPELLINGS[family]
    skeleton, _ = posed()
    names = [f"b{bone}" for bone in range(len(skeleton.names))]
    limbs = {role: skeleton.names.index(name) for role, name in BONES.items() if "." in role}
    for (role, bone), word in zip(limbs.items(), 2 * words.split(), strict=True):
        side = "Left" if role.endswith("L") else "Right"
        names[bone] = pattern.format(word, Side=side, S=side[0], s=side[0].lower())
    assert named_roles(replace(skeleton, names=tuple(names))) == limbs


def test_names_that_contradict_the_tree_are_ignored():
    skeleton, clip = posed()
    swap = {"LeftLeg": "LeftUpLeg", "LeftUpLeg": "LeftLeg"}
    misnamed = replace(skeleton, names=tuple(swap.get(name, name) for name in skeleton.names))
    assert find_roles(misnamed, clip) == find_roles(skeleton, clip)


@pytest.mark.parametrize("heading", [0, 1.6, 3.1, 4.5])
@pytest.mark.parametrize("scale", [0.01, 1, 390])
def test_shape_gives_every_role_and_side_at_any_heading_and_size(heading, scale):
    skeleton, clip = posed()
    assert found_by_shape(skeleton, moved(clip, (0, 0, heading), scale)) == BONES


def test_shape_is_enough_in_a_motionless_t_pose():
    assert found_by_shape(*posed(angles=lambda _, times: np.zeros((len(times), 3)))) == BONES


def test_shape_sees_past_twist_bones_a_root_a_tail_and_a_crown():
    rows = [("Root", None, (0, 0, 0))]
    for name, parent, offset in HUMAN:
        if name.endswith(("tLeg", "Foot", "ForeArm", "Hand")):
            offset = tuple(x / 2 for x in offset)
            rows.append((f"{name}Twist", parent, offset))
            parent = f"{name}Twist"
        rows.append((name, parent, offset) if parent else (name, "Root", (0, 0, 0.96)))
    rows += [(f"Tail{n}", f"Tail{n - 1}" if n else "Hips", (0, 0.3, 0)) for n in range(4)]
    rows.append(("Crown", "Head", (0, 0, 0.2)))
    assert found_by_shape(*posed(rows)) == BONES


def test_a_biped_s_thighs_on_the_spine_and_clavicles_on_the_neck():
    rehung = {"Buttock": ("Spine", -0.1), "Shoulder": ("Neck", -0.23)}
    rows = []
    for name, parent, (x, y, z) in HUMAN:
        parent, drop = rehung.get(name.removeprefix("Left").removeprefix("Right"), (parent, 0))
        rows.append((name, parent, (x, y, z + drop)))
    assert found_by_shape(*posed(rows)) == BONES


def test_hands_are_optional():
    expected = {role: name for role, name in BONES.items() if not role.startswith("hand")}
    assert found_by_shape(*posed(without("Hand", "Finger"))) == expected


def test_a_chosen_bone_replaces_the_found_one():
    skeleton, clip = posed()
    assert skeleton.names[find_roles(skeleton, clip, {"head": "Neck"})["head"]] == "Neck"


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"pelvis": "Hip"}, 'closest is "Hips"'),
        ({"tail": "Hips"}, 'no role "tail"'),
        ({"head": "Spine1"}, "both chest and head"),
        ({"foot.L": "RightToeBase"}, "does not hang from"),
    ],
)
def test_a_bad_choice_is_named(overrides, words):
    with pytest.raises(InputError, match=words):
        find_roles(*posed(), overrides)


def test_no_legs_is_refused():
    with pytest.raises(InputError, match="no legs found"):
        find_roles(*posed(without("Buttock", "Leg", "Foot", "ToeBase")))


def test_a_quadruped_is_refused():
    def on_all_fours(name, times):
        turns = {"Spine": (1.5, 0, 0), "LeftArm": (0, 0, -1.5), "RightArm": (0, 0, 1.5)}
        return np.tile(turns.get(name, (0.0, 0, 0)), (len(times), 1))

    with pytest.raises(InputError, match="not recognised"):
        found_by_shape(*posed(angles=on_all_fours))


@pytest.mark.parametrize(
    ("leg_units", "stated_m", "leg_m"),
    [(0.6, 1, 0.6), (80, 0.01, 0.8), (2, 1, 0.85), (190, 1, 0.85)],
)
def test_only_an_implausible_size_is_rescaled(leg_units, stated_m, leg_m):
    assert leg_units * infer_metres_per_unit(leg_units, stated_m) == pytest.approx(leg_m)


def test_a_wrong_up_axis_differs_from_lying_on_the_floor():
    skeleton, clip = posed()
    roles = find_roles(skeleton, clip)
    on_its_side = moved(clip, (0, np.pi / 2, 0))
    on_the_floor = moved(on_its_side, lift=0.05 - on_its_side.positions_m[..., 2].min())
    assert mistaken_up(on_its_side, roles).tolist() == [1, 0, 0]
    assert mistaken_up(on_the_floor, roles) is None
    assert mistaken_up(clip, roles) is None


@pytest.mark.parametrize(
    ("blend", "expected"),
    [([], 0), ([0], 1), ([0, 0, 0], 3), ([0, 0.5, 0.9, 1.1], 4), ([0] * 60, 0)],
)
def test_the_lead_in_is_the_t_pose_and_the_jump_out_of_it(blend, expected):
    def angles(name, times):
        return (
            swaying(name, times) * np.pad(blend, (0, 60 - len(blend)), constant_values=1)[:, None]
        )

    skeleton, clip = posed(samples=60, angles=angles)
    assert lead_in_samples(clip, find_roles(skeleton, clip)) == expected


def test_slow_motion_is_noticed_with_the_speed_that_fits():
    def walking(name, times):
        swing = {"LeftUpLeg": 0.35, "RightUpLeg": -0.35}.get(name, 0)
        return np.outer(np.sin(times * np.pi / 0.55), (swing, 0, 0))

    skeleton, clip = posed(samples=400, angles=walking, rate_hz=120)
    roles = find_roles(skeleton, clip)
    assert natural_rate_hz(clip, roles) == 120
    assert natural_rate_hz(replace(clip, rate_hz=24), roles) == 120
    # On a small enough world, people do walk that slowly.
    assert natural_rate_hz(replace(clip, rate_hz=24), roles, gravity_m_s2=0.4) == 24
