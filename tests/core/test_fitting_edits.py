"""Edits and chains in the core, against geometry and the laws of a pendulum."""

import math
from dataclasses import replace

import numpy as np
import pytest

from edited_ragdolls import built, chain
from poise.physics_core.creatures import find_any_roles
from poise.physics_core.errors import InputError
from poise.physics_core.fitting import fit_ragdoll
from poise.physics_core.fitting.body_edits import BodyEdit
from poise.physics_core.fitting.bone_names import namesake, opposite, rig_prefix
from poise.physics_core.fitting.chains import Chain
from poise.physics_core.maths import rotations as rot
from poise.physics_core.maths.swing_twist import swing_twist
from poise.physics_core.ragdoll_edits import RagdollEdits, edited, load_edits, save_edits
from poise.physics_core.shot import Shot
from poise.physics_core.simulation import simulate
from poise.physics_core.skeleton import Clip, Skeleton, Skin
from rigs import BONES, HUMAN, posed, swaying

LINK_M, LINKS = 0.12, 4


def tailed(degrees=25):
    """The tail is straight, so far from hanging down, and clear of the legs."""
    link = LINK_M * np.array([0, math.sin(math.radians(degrees)), -math.cos(math.radians(degrees))])
    return HUMAN + chain("Tail", "Hips", (0, 0.45, 0.1), tuple(link), LINKS)


EARED = (
    *tailed(),
    *chain("LeftEar", "Head", (0.12, 0, 0.1), (0.08, 0.01, 0.02), 2),
    *chain("RightEar", "Head", (-0.12, 0, 0.1), (-0.08, 0.01, 0.02), 2),
)
EDIT = BodyEdit("x", 1.3, 0.8, (0.1, 0.2, -0.1), 2.0, ((-0.2, 0.5), (0.0, 0.3), (-0.4, 0.1)), 0.5)


def body_of(ragdoll, name):
    return ragdoll.bodies[ragdoll.index(name)]


def shape_in_world(ragdoll, bone_map, clip, name):
    motion, at = bone_map.to_bodies(clip), ragdoll.index(name)
    shape = ragdoll.bodies[at].shapes[0]
    ends = np.array([shape.start_m, shape.end_m]) @ motion.rotations[0, at].T
    return ends + motion.positions_m[0, at]


def still(name, times_s):
    return swaying(name, 0 * times_s)


def test_no_edit_changes_nothing():
    skeleton, clip = posed(tailed())
    fitted, bone_map = fit_ragdoll(skeleton, clip, find_any_roles(skeleton, clip), mass_kg=70)
    ragdoll, edited_map = built(skeleton, clip, BodyEdit("head"), BodyEdit("+Gone", mass=2))
    assert (ragdoll, edited_map.bones) == (fitted, bone_map.bones)


def test_an_edit_changes_its_own_body_and_the_inertia_follows():
    rig = posed()
    before, _ = built(*rig)
    after, _ = built(*rig, BodyEdit("shin.L", 2, 1.5, mass=3, limits_rad=(None, (0, 0.1), None)))
    old, new = body_of(before, "shin.L"), body_of(after, "shin.L")
    assert [a.name for a, b in zip(after.bodies, before.bodies, strict=True) if a != b] == [
        old.name
    ]
    (shape,), (fitted,) = new.shapes, old.shapes
    lengths_m = [math.dist(c.start_m, c.end_m) + 2 * c.radius_m for c in (shape, fitted)]
    assert (shape.radius_m, new.mass_kg) == pytest.approx((2 * fitted.radius_m, 3 * old.mass_kg))
    assert lengths_m[0] == pytest.approx(1.5 * lengths_m[1])
    # About its own axis a cylinder has m·r²/2.
    widened = new.mass_kg * (shape.radius_m**2 - fitted.radius_m**2) / 2
    assert new.inertia_kg_m2[2] == pytest.approx(3 * old.inertia_kg_m2[2] + widened)
    assert new.inertia_kg_m2[0] > 4 * old.inertia_kg_m2[0]
    assert new.upper_rad == (old.upper_rad[0], 0.1, old.upper_rad[2])


@pytest.mark.parametrize("mass", [0.1, 10])
def test_no_edit_raises_a_torque_cap_past_an_unassisted_bodys(mass):
    names = ("chest", "thigh.L", "foot.L", "+Tail4")
    edits = (BodyEdit(name, mass=mass, strength=4) for name in names)
    ragdoll, _ = built(*posed(tailed()), *edits, chains=(Chain("Tail1", driven=True),))
    for body in ragdoll.bodies:
        most_nm = 200 if body.name.startswith("foot") else 300
        assert body.max_torque_nm <= most_nm * ragdoll.mass_kg / 70 + 1e-6


def test_a_mirrored_edit_is_a_mirror_image():
    skeleton, clip = posed(EARED, angles=still)
    names = ("forearm.L", "foot.L", "+LeftEar2")
    bodies = (*(replace(EDIT, body=name) for name in names), BodyEdit("thigh.R", mass=2))
    edits = RagdollEdits((("hand.L", "LeftFinger"),), bodies, (Chain("LeftEar1"),))
    edits = edits.mirrored("L", skeleton.names)
    assert ("hand.R", "RightFinger") in edits.bones
    ragdoll, bone_map = built(skeleton, clip, edits=edits)
    assert body_of(ragdoll, "thigh.R").mass_kg == body_of(ragdoll, "thigh.L").mass_kg
    for name in names:
        left, right = (shape_in_world(ragdoll, bone_map, clip, n) for n in (name, opposite(name)))
        assert right == pytest.approx(left * (-1, 1, 1), abs=1e-4)
        # A pose at a corner of one side's limits, reflected, is at a corner of the other's.
        one, other = body_of(ragdoll, name), body_of(ragdoll, opposite(name))
        x, y, z = one.upper_rad
        pose, flip = rot.from_vector(np.array([x, y, 0])), np.diag([-1, 1, 1])
        reflected = swing_twist(flip @ pose @ rot.from_vector(z * rot.UP) @ flip)
        assert reflected == pytest.approx((other.upper_rad[0], *other.lower_rad[1:]))


@pytest.mark.parametrize("prefix", ["", "mixamorig1:", "Hero_"])
def test_a_preset_fits_a_rig_of_another_size_prefix_and_roll(tmp_path, prefix):
    skeleton, clip = posed(EARED)
    first = replace(skeleton, names=tuple(f"mixamorig:{name}" for name in skeleton.names))
    edits = RagdollEdits(
        (("head", "mixamorig:Neck"),),
        (replace(EDIT, body="thigh.R"), replace(EDIT, body="+mixamorig:Tail2")),
        (Chain("mixamorig:Tail1"),),
        rig_prefix(first.names),
    )
    save_edits(edits, tmp_path / "preset.json")
    rolls = rot.from_vector(np.random.default_rng(1).uniform(-2, 2, (len(EARED), 3)))
    tails_m = 1.4 * rot.rotate(rot.inverse(rolls), skeleton.tail_in_bone_m)
    second = Skeleton(tuple(prefix + name for name in skeleton.names), skeleton.parents, tails_m)
    larger = Clip(clip.rate_hz, clip.rotations @ rolls, 1.4 * clip.positions_m)
    one = built(first, clip, edits=edits)
    other = built(second, larger, edits=load_edits(tmp_path / "preset.json"))
    assert other[1].bones == one[1].bones
    assert second.names[other[1].bones[other[0].index("head")]] == f"{prefix}Neck"
    for a, b in zip(one[0].bodies, other[0].bodies, strict=True):
        expected_m = 1.4 * shape_in_world(*one, clip, a.name)
        assert shape_in_world(*other, larger, b.name) == pytest.approx(expected_m, abs=1e-5)
        assert (b.mass_kg, *b.upper_rad) == pytest.approx((a.mass_kg, *a.upper_rad), abs=1e-4)


def test_bones_are_matched_by_more_than_a_shared_ending():
    names = ["b_Hip_01", "b_Spine01_02", "b_Tail01_012", "b_Tail02_013"]
    assert namesake("Fox:Tail02", "Fox:", names) == "b_Tail02_013"
    names += ["b_LeftLeg01_015", "b_RightLeg01_019"]
    left, right = (BodyEdit(f"+{name}", mass=2) for name in names[-2:])
    assert RagdollEdits(bodies=(left,)).mirrored("L", names).bodies == (left, right)
    assert RagdollEdits(bodies=(left,)).mirrored("R", names).bodies == ()
    assert namesake("Tail_2", "", ["Hips", "Spine_2", "Tail_1"]) == "Tail_2"
    pairs = {"ear.L.001": "ear.R.001", "lEar": "rEar", "Bip01 R Ear": "Bip01 L Ear"}
    pairs |= {"LHipJoint": "RHipJoint", "b_LeftEar": "b_RightEar", "Lip": "Lip", "TAIL": "TAIL"}
    assert {name: opposite(name) for name in pairs} == pairs


def test_a_passive_tail_swings_like_a_hanging_chain():
    skeleton, clip = posed(tailed(), 91, still)
    ragdoll, bone_map = built(skeleton, clip, chains=(Chain("Tail1"),))
    take = simulate(Shot(ragdoll, bone_map.to_bodies(clip), assist=0))
    root, tip = (take.clip.positions_m[:, ragdoll.index(f"+Tail{i}")] for i in (1, LINKS))
    aside_m = (tip - root)[:, 1]
    at = np.flatnonzero(aside_m[:-1] * aside_m[1:] < 0)
    crossings_s = (at + aside_m[at] / (aside_m[at] - aside_m[at + 1])) / clip.rate_hz
    # Bernoulli's hanging chain: 2.405 is the first zero of the Bessel function J0.
    period_s = 4 * math.pi / 2.405 * math.sqrt(LINKS * LINK_M / 9.81)
    assert len(at) >= 4
    assert 2 * np.diff(crossings_s).mean() == pytest.approx(period_s, rel=0.1)
    assert np.abs(aside_m[-35:]).max() < aside_m[0]
    assert take.fell_at_s is None


def test_a_driven_tail_follows_its_keys():
    def wagging(name, times_s):
        wag = np.outer(np.sin(5 * times_s), (0, 0, 0.3))
        return wag if name.startswith("Tail") else still(name, times_s)

    skeleton, clip = posed(tailed(90), 46, wagging)
    ragdoll, bone_map = built(skeleton, clip, chains=(Chain("Tail1", driven=True),))
    source, tip = bone_map.to_bodies(clip), ragdoll.index(f"+Tail{LINKS}")
    take = simulate(Shot(ragdoll, source, assist=0))
    assert np.ptp(source.positions_m[:, tip, 0]) > 0.3
    assert rot.length(take.clip.positions_m - source.positions_m)[:, tip].max() < 0.03


@pytest.mark.parametrize("controller", ["tracker", "passive"])
def test_thin_hair_on_lightened_bodies_stays_stable(controller):
    hair = chain("Hair", "Head", (0, 0.13, 0.1), (0, 0.03, 0), 10)
    skeleton, clip = posed(HUMAN + hair, 46)
    light = (BodyEdit(name, 0.3, mass=0.1) for name in ("hand.L", "forearm.L", "+Hair10"))
    ragdoll, bone_map = built(skeleton, clip, *light, chains=(Chain("Hair1"),))
    assert [body.parent for body in ragdoll.bodies[4:14]] == list(range(3, 13))
    take = simulate(Shot(ragdoll, bone_map.to_bodies(clip), controller=controller))
    speeds_m_s = rot.length(np.diff(take.clip.positions_m, axis=0)) * clip.rate_hz
    assert speeds_m_s.max() < 2 * math.sqrt(2 * 9.81 * 1.7)  # Twice a free fall from its height.


def test_a_tails_skin_shapes_the_tail_and_no_longer_the_pelvis():
    skeleton, clip = posed(tailed(0))
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring_m = np.column_stack([0.04 * np.cos(angles), 0.04 * np.sin(angles), 0 * angles - 0.06])
    skin = Skin(np.full(24, skeleton.names.index("Tail2")), ring_m)
    ragdoll, _ = built(skeleton, clip, chains=(Chain("Tail1"),), skin=skin)
    assert body_of(ragdoll, "+Tail2").shapes[0].radius_m == pytest.approx(0.04)
    assert ragdoll.bodies[0].shapes == built(skeleton, clip)[0].bodies[0].shapes


def test_a_creatures_bodies_are_edited_and_slackened_alike():
    skeleton, clip = posed(chain("Link", None, (0, 0, 0), (0, 0.2, 0), 8))
    fitted, _ = built(skeleton, clip)
    ragdoll, _ = built(skeleton, clip, BodyEdit("+Link7", mass=2), chains=(Chain("Link7"),))
    assert (ragdoll.names, ragdoll.size) == (fitted.names, fitted.size)
    assert [body.name for body in ragdoll.bodies if not body.strength] == ["+Link7", "+Link8"]
    assert body_of(ragdoll, "+Link7").mass_kg == 2 * body_of(fitted, "+Link7").mass_kg


@pytest.mark.parametrize(
    ("bone", "words"),
    [("Wing", "no bone"), ("Neck", "body head"), ("Loose", "no simulated"), ("Rope1", "100")],
)
def test_an_impossible_chain_is_refused(bone, words):
    rope = chain("Rope", "Hips", (0, 0.2, 0), (0, 0.05, 0), 90)
    skeleton, clip = posed((*HUMAN, *rope, ("Loose", None, (0, 0, 1))), 3)
    roles = {role: skeleton.names.index(name) for role, name in BONES.items()}
    fit = fit_ragdoll(skeleton, clip, roles)
    with pytest.raises(InputError, match=words):
        edited(*fit, skeleton, clip, None, RagdollEdits(chains=(Chain(bone),)))
