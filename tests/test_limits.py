"""Input that is too large is refused before the scene is replaced, and real sizes are not."""

import json
import struct

import bpy
import pytest

from poise.blender_addon import limits
from poise.blender_addon.importing import load_file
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
