"""Input that is too large is refused before the scene is replaced, and real sizes are not."""

import json
import struct
from pathlib import Path

import bpy
import pytest

from poise.blender_addon.host import limits
from poise.blender_addon.host.memory import Workload, physical_bytes, require_memory
from poise.blender_addon.importing.loader import load_file
from poise.blender_addon.job import prepare
from poise.blender_addon.settings import Settings
from poise.physics_core.errors import InputError
from rigs import HUMAN, bvh_text
from scenes import open_rig, snapshot

BILLION = 10**9


def billion_frames():
    return bvh_text().replace("Frames: 20", f"Frames: {BILLION}").encode()


def nested_joints():
    joint = "JOINT j\n{\nOFFSET 0 1 0\nCHANNELS 0\n"
    hierarchy = joint.replace("JOINT", "ROOT") + joint * 99_999 + "}\n" * 100_000
    return f"HIERARCHY\n{hierarchy}MOTION\nFrames: 1\nFrame Time: 0.1\n0\n".encode()


def blank_lines():
    """A search for the motion that starts again on each of them would take hours."""
    return b"HIERARCHY" + b"\n" * 1_000_000 + b"ROOT Hips"


def gltf_of(**parts):
    return json.dumps({"asset": {"version": "2.0"}, **parts}).encode()


def billion_keys():
    accessor = {"count": BILLION, "type": "SCALAR", "componentType": 5126}
    return gltf_of(accessors=[accessor], animations=[{"samplers": [{"input": 0, "output": 0}]}])


def billion_vertices():
    return gltf_of(accessors=[{"count": BILLION, "type": "VEC3", "componentType": 5126}])


def ten_days():
    """Within the limits on frames and bones, but simulating it would take over a terabyte."""
    root = "ROOT Hips\n{\nOFFSET 0 0 0\nCHANNELS 1 Xposition\n}\n"
    return f"HIERARCHY\n{root}MOTION\nFrames: 864000\nFrame Time: 1\n".encode() + b"0\n" * 864_000


def one_curve_many_times():
    accessor = {"count": 800_000, "type": "VEC4", "componentType": 5126}
    samplers = [{"input": 0, "output": 0}] * 10_000
    return gltf_of(accessors=[accessor], animations=[{"samplers": samplers}])


def nested_nodes():
    nodes = [{"children": [at + 1]} for at in range(99_999)] + [{}]
    text = gltf_of(nodes=nodes, skins=[{"joints": list(range(100_000))}])
    return struct.pack("<4sIII4s", b"glTF", 2, len(text) + 20, len(text), b"JSON") + text


def assert_refused(path, words):
    before = snapshot()
    with pytest.raises(InputError, match=words):
        load_file(path)
    assert snapshot() == before


@pytest.mark.parametrize(
    ("suffix", "content", "words"),
    [
        (".bvh", billion_frames, "1,000,000,000 frames, and the limit is 900,000"),
        (".bvh", nested_joints, "100,000 bones, and the limit is 10,000"),
        (".bvh", blank_lines, "cut short"),
        (".bvh", ten_days, "GB of memory, and this machine has"),
        (".gltf", one_curve_many_times, "GB of memory, and this machine has"),
        (".gltf", billion_keys, "1,000,000,000 frames"),
        (".gltf", billion_vertices, "12,000 MB, and the limit is 4,000 MB"),
        (".glb", nested_nodes, "100,000 bones"),
    ],
)
def test_a_file_that_declares_too_much_is_refused(tmp_path, suffix, content, words):
    open_rig(tmp_path)
    (path := tmp_path / f"large{suffix}").write_bytes(content())
    assert_refused(path, words)


def test_an_fbx_that_declares_too_much_is_refused(tmp_path, monkeypatch):
    open_rig(tmp_path)
    path = tmp_path / "large.fbx"
    bpy.ops.export_scene.fbx(filepath=str(path), add_leaf_bones=False)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MOST_BONES", len(HUMAN) - 1)
        assert_refused(path, f"{len(HUMAN)} bones")
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.index(b"KeyTimel") + 8, BILLION)
    path.write_bytes(content)
    assert_refused(path, "1,000,000,000 frames")


def test_a_chain_too_long_for_blender_s_importer_is_named_as_the_cause(tmp_path):
    nodes = [{"children": [at + 1]} for at in range(3000)] + [{}]
    (path := tmp_path / "chain.gltf").write_bytes(gltf_of(nodes=nodes, scenes=[{"nodes": [0]}]))
    with pytest.raises(InputError, match="too deeply"):
        load_file(path)


def test_a_file_that_is_too_large_is_refused(tmp_path, monkeypatch):
    open_rig(tmp_path)
    monkeypatch.setattr(limits, "MOST_FILE_BYTES", (tmp_path / "sway.bvh").stat().st_size - 1)
    assert_refused(tmp_path / "sway.bvh", "export only the character")


def test_an_hour_of_capture_and_two_thousand_bones_fit_but_not_together():
    hour = 3600 * 120
    limits.require_readable(hour, 100)
    limits.require_readable(10 * 60 * 30, 2000)
    with pytest.raises(InputError, match="the limit for 2,000 bones is 25,000; use a shorter"):
        limits.require_readable(hour, 2000)


def test_an_hour_of_capture_is_refused_only_on_a_machine_that_is_too_small():
    frames = 3600 * 120
    need_bytes = Workload(frames, 25, 78 * frames, 3600).need_bytes
    require_memory("The bake", need_bytes, machine_bytes=32 * BILLION)
    with pytest.raises(InputError, match=r"needs about 1\d\.\d GB .* has 8\.0 GB; cut the motion"):
        require_memory("The bake", need_bytes, machine_bytes=8 * BILLION)


def test_a_range_that_cannot_fit_in_memory_is_refused_before_it_is_read(tmp_path):
    armature = open_rig(tmp_path)
    bpy.context.scene.render.fps = 1
    before = snapshot()
    with pytest.raises(InputError, match="The bake needs about"):
        prepare(armature, Settings(frames=(1, 864_000)))
    assert snapshot() == before


@pytest.mark.skipif(not Path("/proc/meminfo").exists(), reason="Only Linux has this file.")
def test_the_machine_s_memory_is_what_the_system_reports():
    total_kb = int(Path("/proc/meminfo").read_text().split()[1])
    assert physical_bytes() == pytest.approx(1024 * total_kb, rel=0.01)
