"""Files as people really save them, and runs that are cut short."""

import json
import re
import struct
import tempfile
from contextlib import closing, contextmanager

import bpy
import numpy as np
import pytest

from places import MOCAP
from poise.blender_addon import properties
from poise.blender_addon.cli import main
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import finish, prepare
from poise.blender_addon.processes.simulation_client import Worker
from poise.blender_addon.settings import Settings
from poise.physics_core.errors import InputError
from poise.physics_core.maths.rotations import length
from poise.physics_core.simulation import simulate
from rigs import BONES, HUMAN, bvh_text
from scene_state import scene_state
from scenes import curves, keys, open_rig, played, snapshot

RIGS = MOCAP / "rigs"
CLEAN = bvh_text(frames=6)
needs_rigs = pytest.mark.skipif(not RIGS.exists(), reason="needs the downloaded rigs")


def bake(path, out, *flags):
    return main(["bake", str(path), "--out", str(out), *flags])


def baked_keys(path, out):
    assert bake(path, out) == 0
    (armature,) = load_file(out / f"{path.stem}.blend")
    return keys(armature, armature.animation_data.action)


@pytest.fixture(scope="module")
def clean_keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    (folder / "clean.bvh").write_text(CLEAN)
    return baked_keys(folder / "clean.bvh", folder)


MESSY = {
    "crlf.bvh": CLEAN.replace("\n", "\r\n").encode(),
    "cr.bvh": CLEAN.replace("\n", "\r").encode(),
    "mark.bvh": CLEAN.encode("utf-8-sig"),
    "wide.bvh": CLEAN.encode("utf-16"),
    "tabs.bvh": CLEAN.replace(" ", "\t").encode(),
    "blank lines.bvh": f"\n{CLEAN}\n \n\n".encode(),
    "braces.bvh": CLEAN.replace("\n{", " {").replace("\n}", " }").encode(),
    "padded.bvh": f"{CLEAN}\x1a\0\0".encode(),
    "LOUD.BVH": CLEAN.encode(),
    "scène 2/prise répétée.v1.bvh": CLEAN.encode(),
}


@pytest.mark.parametrize("name", MESSY)
def test_a_messy_bvh_gives_the_clean_one_s_bake(tmp_path, clean_keys, name):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(MESSY[name])
    assert baked_keys(path, tmp_path / "résultat final") == clean_keys


def test_a_bvh_whose_knees_have_one_channel_moves_like_one_with_three(tmp_path):
    hierarchy, _, motion = CLEAN.partition("MOTION\n")
    lines = motion.splitlines()
    values, joints = np.loadtxt(lines[2:]), re.findall(r"(?:ROOT|JOINT) (\w+)", hierarchy)
    unused = [3 * joints.index(knee) + at for knee in ("LeftLeg", "RightLeg") for at in (3, 4)]
    hierarchy = re.sub(r"(tLeg\n.*\n.*\nCHANNELS) 3 \w+ \w+", r"\1 1", hierarchy)
    header = "\n".join([f"{hierarchy}MOTION", *lines[:2]])
    np.savetxt(tmp_path / "knees.bvh", np.delete(values, unused, 1), header=header, comments="")
    expected = played(open_rig(tmp_path, frames=6), BONES.values(), (1, 6))
    (armature,) = load_file(tmp_path / "knees.bvh")
    np.testing.assert_allclose(played(armature, BONES.values(), (1, 6)), expected, atol=1e-4)


def export(path):
    """Writes the open scene in the format that the suffix names."""
    if path.suffix == ".blend":
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    elif path.suffix == ".fbx":
        bpy.ops.export_scene.fbx(filepath=str(path))
    elif path.suffix == ".bvh":
        path.write_text(CLEAN)
    else:
        bpy.ops.export_scene.gltf(filepath=str(path.with_suffix(".glb")))
        path.with_suffix(".glb").replace(path)


def empty(path):
    path.touch()


def truncated(path):
    export(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])


def nan_key(path):
    curves(bpy.data.objects["sway"])[4].keyframe_points[3].co[1] = float("nan")
    export(path)


def version_6100(path):
    path.write_bytes(b"Kaydara FBX Binary  \x00\x1a\x00" + struct.pack("<I", 6100) + bytes(99))


def no_armature(path):
    bpy.data.objects.remove(bpy.data.objects["sway"])
    bpy.ops.mesh.primitive_cube_add()
    export(path)


def misspelt_channel(path):
    path.write_text(CLEAN.replace("Xrotation", "Xrot", 1))


def lost_buffer(path):
    bpy.ops.export_scene.gltf(filepath=str(path), export_format="GLTF_SEPARATE")
    path.with_suffix(".bin").unlink()


def no_legs(path):
    legs = ("Buttock", "Leg", "Foot", "ToeBase")
    path.write_text(bvh_text(rows=[row for row in HUMAN if not row[0].endswith(legs)]))


@pytest.mark.parametrize(
    ("spoil", "suffix", "cause"),
    [
        (empty, ".glb", "is empty"),
        (truncated, ".bvh", "cut short"),
        (truncated, ".blend", "cannot read"),
        (truncated, ".fbx", "cannot read"),
        (truncated, ".glb", "cannot read"),
        (misspelt_channel, ".bvh", "unknown channel, 'Xrot'"),
        (lost_buffer, ".gltf", "bad.bin"),
        (nan_key, ".blend", "not a number on frame 4"),
        (version_6100, ".fbx", "FBX 6100"),
        (no_armature, ".fbx", "no armature"),
        (no_legs, ".bvh", "legs"),
    ],
)
def test_a_bad_file_gets_status_2_and_one_sentence(tmp_path, capfd, spoil, suffix, cause):
    open_rig(tmp_path, frames=6)
    spoil(path := tmp_path / f"bad{suffix}")
    capfd.readouterr()
    assert bake(path, tmp_path / "out") == 2
    (line,) = capfd.readouterr().err.splitlines()
    fault, _, remedy = line.rpartition("; ")
    assert cause in fault
    assert remedy.endswith(".")
    assert not (tmp_path / "out").exists()


def test_a_vrm_is_read_as_the_gltf_that_it_is(walker, tmp_path):
    export(tmp_path / "avatar.vrm")
    assert bake(tmp_path / "avatar.vrm", tmp_path, "--frames", "1:6") == 0
    report = json.loads((tmp_path / "avatar.report.json").read_text())
    assert report["bones"].items() >= BONES.items()


@contextmanager
def full_disk():
    """No file that this process writes can grow past 16 kB."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (16_000, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_keeps_the_earlier_result_and_leaves_no_other_file(tmp_path, capfd):
    open_rig(tmp_path, frames=6)
    export(path := tmp_path / "shot.blend")
    out = tmp_path / "out"
    assert bake(path, out) == 0
    before = {file: file.read_bytes() for file in out.rglob("*") if file.is_file()}
    capfd.readouterr()
    with full_disk():
        status = bake(path, out, "--controller", "passive", "--no-settle")
    (line,) = capfd.readouterr().err.splitlines()
    assert status == 1
    assert "free space" in line
    assert {file: file.read_bytes() for file in out.rglob("*") if file.is_file()} == before


# NumPy leaves the archive that it could not write for the collector to close.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_full_disk_leaves_the_open_scene_as_it_was(walker, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = scene_state(walker)
    with pytest.raises(RuntimeError, match="free space"), full_disk():
        bpy.ops.poise.simulate()
    assert scene_state(walker) == before
    assert list(tmp_path.iterdir()) == []


def test_undo_takes_a_bake_back(walker):
    name, before = walker.name, scene_state(walker)
    bpy.ops.ed.undo_push()
    assert bpy.ops.poise.simulate("EXEC_DEFAULT", True) == {"FINISHED"}
    assert scene_state(walker) != before
    bpy.ops.ed.undo()
    assert scene_state(bpy.data.objects[name]) == before


def test_a_file_opened_mid_run_is_not_baked_into_though_its_names_match(tmp_path):
    job = prepare(open_rig(tmp_path, frames=6), Settings())
    export(tmp_path / "other.blend")
    with closing(Worker(job.shot)) as worker:
        load_file(tmp_path / "other.blend")
        before = snapshot()
        with pytest.raises(InputError, match="file closed meanwhile"):
            finish(job, worker.take(), 0)
    assert snapshot() == before
    assert not worker.folder.exists()


@needs_rigs
def test_a_captured_z_up_bvh_is_stood_up(tmp_path):
    assert bake(RIGS / "fair_wave_hello_zup.bvh", tmp_path, "--frames", "1:60") == 0
    report = json.loads((tmp_path / "fair_wave_hello_zup.report.json").read_text())
    (armature,) = load_file(tmp_path / "fair_wave_hello_zup.blend")
    ends = [report["bones"][role] for role in ("foot.L", "head")]
    foot, head = played(armature, ends, (60, 60))[0, :, :3, 3]
    assert (head - foot)[2] > 0.95 * length(head - foot)
    assert report["fell_at"] is None


@needs_rigs
@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("kaykit_Mage.glb", "Idle"),
        ("kaykit_Mage.glb", None),
        ("cool_loops.vrm", None),
        ("rocketbox_Male_Adult_01.fbx", None),
    ],
)
def test_the_chibi_and_the_rigs_with_no_action_stand_unassisted_for_five_seconds(name, action):
    properties.register()
    (armature,) = load_file(RIGS / name)
    if action:
        for curve in curves(armature, bpy.data.actions[action]):
            curve.modifiers.new("CYCLES")
    elif name.startswith("kaykit"):
        armature.animation_data_clear()
        for bone in armature.pose.bones:
            bone.matrix_basis.identity()
    frames = (0, 5 * bpy.context.scene.render.fps)
    shot = prepare(armature, Settings(action=action, frames=frames, assist=0)).shot
    take = simulate(shot)
    assert (take.fell_at_s, take.assist.peak) == (None, 0)
    assert np.abs(take.clip.positions_m[:, 0] - shot.clip.positions_m[:, 0]).max() < 0.05


@needs_rigs
@pytest.mark.parametrize(("action", "seconds"), [("Survey", 10), ("Walk", 4)])
def test_the_fox_stands_and_walks_unassisted_on_its_four_feet(action, seconds):
    properties.register()
    (armature,) = load_file(RIGS / "Fox.glb")
    for curve in curves(armature, bpy.data.actions[action]):
        curve.modifiers.new("CYCLES")
    frames = (0, seconds * bpy.context.scene.render.fps)
    shot = prepare(armature, Settings(action=action, frames=frames, assist=0)).shot
    take = simulate(shot)
    assert (take.fell_at_s, take.assist.peak) == (None, 0)
    assert take.pose_error_m < 0.03
    assert (length(np.array(take.travel_m_s)) > 0.8) == (action == "Walk")
    paws = [i for i, name in enumerate(shot.ragdoll.names) if "Hand" in name or "Foot" in name]
    centres_m = [body.centre_m for body in shot.ragdoll.bodies]
    middles_m = take.clip.positions_m + np.einsum("tbij,bj->tbi", take.clip.rotations, centres_m)
    touched_m = take.trace.contacts_m[:, None] - middles_m[take.trace.contact_samples]
    nearest = length(touched_m[:, paws])
    assert nearest.min(axis=1).max() < 0.15
    assert set(nearest.argmin(axis=1)) == {0, 1, 2, 3}
