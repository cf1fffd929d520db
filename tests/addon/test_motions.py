"""Retargeting in Blender: from an armature, from a file, and in a batch."""

import json

import bpy
import numpy as np
import pytest

from batches import job_file
from poise.blender_addon.batching.job_file import load_batch
from poise.blender_addon.cli import main
from poise.blender_addon.preparing import prepare_saved
from poise.blender_addon.properties.to_settings import settings_of
from poise.blender_addon.retargeting import retarget
from poise.blender_addon.samples.mannequin import add_mannequin
from poise.physics_core.errors import InputError
from poise.physics_core.maths.rotations import dot, unit
from rigs import HUMAN, write_bvh
from scenes import keys, open_rig, played, snapshot

RANGE, ARM = (1, 20), ["LeftArm", "LeftForeArm", "LeftHand"]


def ways(rig, names):
    return unit(np.diff(played(rig, names, RANGE)[..., :3, 3], axis=1))


def test_simulate_takes_the_motion_of_another_armature_and_keeps_it_as_the_source(tmp_path):
    actor, character = open_rig(tmp_path), add_mannequin()
    before, character.poise.motion_armature = keys(actor, None), actor
    job = prepare_saved(character)
    assert job.source.frames == RANGE
    assert job.action_uid == character.animation_data.action.session_uid
    assert dot(ways(actor, ARM), ways(character, ARM)).min() > 0.99
    assert keys(actor, None) == before and character.poise.motion_armature is None


def test_a_file_s_clip_comes_back_on_its_own_rig_and_a_bad_file_changes_nothing(tmp_path):
    rig = open_rig(tmp_path, scale=1.0)
    names, source = rig.data.bones.keys(), rig.animation_data.action
    settings_of(rig)  # Reading them stores them.
    before, scene = played(rig, names, RANGE), snapshot()
    (tmp_path / "bad.bvh").write_text("HIERARCHY")
    with pytest.raises(InputError, match=r"bad\.bvh"):
        retarget(rig, tmp_path / "bad.bvh")
    assert snapshot() == scene
    (action,) = retarget(rig, tmp_path / "sway.bvh")
    assert rig.animation_data.action == action != source and source.users
    np.testing.assert_allclose(played(rig, names, RANGE), before, atol=1e-4)


def test_the_command_bakes_a_motion_at_its_own_rate_on_another_build(tmp_path):
    tall = [(name, up, np.multiply(at, 1.2 if "Leg" in name else 1)) for name, up, at in HUMAN]
    character = write_bvh(tmp_path, "tall.bvh", rows=tall, frames=3, rate_hz=24.0)
    motion = write_bvh(tmp_path, frames=40, rate_hz=60.0)
    assert (
        main(["bake", str(character), "--motion", str(motion), "--out", str(tmp_path / "out")]) == 0
    )
    report = json.loads((tmp_path / "out" / "tall.report.json").read_text())
    assert (report["source_action"], report["frame_end"], report["fell_at"]) == ("sway", 40, None)
    assert bpy.context.scene.render.fps == 60


def test_a_batch_crosses_characters_with_motions(tmp_path):
    for folder, names in (("clips", "ab"), ("motions", "xyz")):
        (tmp_path / folder).mkdir()
        for name in names:
            write_bvh(tmp_path / folder, f"{name}.bvh", frames=2)
    jobs = load_batch(job_file(tmp_path, '[vary]\nmotion = ["motions/*.bvh"]')).jobs
    assert [job.name for job in jobs] == [f"{a}__{b}" for a in "ab" for b in "xyz"]
    assert jobs[1].variation.arguments == [f"--motion={tmp_path / 'motions' / 'y.bvh'}"]
