"""A glTF keeps its own rate and length, and of a file's many clips one that moves is baked."""

import json
import struct

import bpy
import numpy as np
import pytest

from poise.blender_addon.cli import main
from poise.blender_addon.importing.clips import settle_clips
from poise.blender_addon.importing.loader import load_file
from scenes import curves, open_rig

NTSC_HZ = 30 / 1.001


def write_gltf(path, **clips):
    """One joint under a cart. Each clip, given as key times, turns the one and moves the other."""
    data, accessors, animations = b"", [], []

    def accessor(values, kind):
        nonlocal data
        entry = {"bufferView": 0, "byteOffset": len(data), "componentType": 5126, "type": kind}
        accessors.append(entry | {"count": len(values)})
        data += np.asarray(values, "<f4").tobytes()
        return len(accessors) - 1

    for name, times_s in clips.items():
        angles = np.linspace(0, 0 if "pose" in name else 0.5, len(times_s))
        turns = np.column_stack([np.sin(angles), 0 * angles, 0 * angles, np.cos(angles)])
        times = accessor(times_s, "SCALAR")
        outputs = accessor(turns, "VEC4"), accessor(turns[:, :3], "VEC3")
        targets = {"node": 1, "path": "rotation"}, {"node": 2, "path": "translation"}
        samplers = [{"input": times, "output": output} for output in outputs]
        channels = [{"sampler": at, "target": target} for at, target in enumerate(targets)]
        animations.append({"name": name, "samplers": samplers, "channels": channels})
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [2]}],
        "nodes": [{"name": "Rig", "children": [1]}, {}, {"name": "Cart", "children": [0]}],
        "skins": [{"joints": [1]}],
        "buffers": [{"byteLength": len(data)}],
        "bufferViews": [{"buffer": 0, "byteLength": len(data)}],
        "accessors": accessors,
        "animations": animations,
    }
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(data), b"BIN") + data
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
    return path


def scene_rate_hz():
    return bpy.context.scene.render.fps / bpy.context.scene.render.fps_base


def key_frames(armature):
    return [key.co.x for key in curves(armature)[0].keyframe_points]


@pytest.mark.parametrize(
    ("rate_hz", "frames", "digits"),
    [
        *((rate_hz, range(33), 9) for rate_hz in (15, 24, 25, NTSC_HZ, 30, 60, 120)),
        (30, range(1, 34), 3),
        (NTSC_HZ, [0, 7, 11, 40, 97], 9),
        (60, [0, 7, 11, 40], 9),
    ],
)
def test_a_gltf_s_keys_land_on_their_own_frames(tmp_path, rate_hz, frames, digits):
    times_s = np.round(np.divide(frames, rate_hz), digits)
    (armature,) = load_file(write_gltf(tmp_path / "a.glb", walk=times_s))
    assert scene_rate_hz() == pytest.approx(rate_hz)
    assert key_frames(armature) == list(frames)


def test_keys_at_uneven_times_keep_their_length(tmp_path):
    times_s = np.cumsum(np.random.default_rng(0).uniform(0.02, 0.04, 40))
    (armature,) = load_file(write_gltf(tmp_path / "a.glb", walk=times_s))
    frames = np.array(key_frames(armature))
    np.testing.assert_allclose(np.diff(frames) / scene_rate_hz(), np.diff(times_s), atol=1e-5)
    np.testing.assert_allclose(frames[[0, -1]], frames[[0, -1]].round(), atol=1e-3)


def test_the_rate_is_that_of_the_clip_in_use_and_the_whole_scene_plays_it(tmp_path):
    clips = {"t_pose": [0, 1 / 6], "sparse": [0, 0.5, 1], "walk": np.arange(9) / 30}
    path = write_gltf(tmp_path / "a.glb", **clips, run=np.arange(9) / 50)
    (armature,) = load_file(path)
    assert (scene_rate_hz(), key_frames(armature)) == (30, [0, 15, 30])
    settle_clips(path, [armature], "run")
    assert (scene_rate_hz(), key_frames(armature)) == (50, list(range(9)))
    bpy.context.scene.frame_set(8)
    assert bpy.data.objects["Cart"].location.x == pytest.approx(np.sin(0.5))


@pytest.mark.parametrize("suffix", [".glb", ".fbx", ".blend"])
def test_an_import_bakes_a_clip_that_moves_and_any_file_names_the_others(tmp_path, capfd, suffix):
    armature = open_rig(tmp_path, frames=6)
    sway = armature.animation_data.action
    sway.use_fake_user = True
    still = armature.animation_data.action = sway.copy()
    still.name = "A_Still"
    for curve in curves(armature):
        for key in curve.keyframe_points:
            key.co.y = curve.keyframe_points[0].co.y
    path = str(tmp_path / f"many{suffix}")
    save = {".glb": bpy.ops.export_scene.gltf, ".fbx": bpy.ops.export_scene.fbx}
    save.get(suffix, bpy.ops.wm.save_as_mainfile)(filepath=path)
    capfd.readouterr()
    assert main(["bake", path, "--out", str(tmp_path / "out")]) == 0
    report = json.loads((tmp_path / "out/many.report.json").read_text())
    assert ("A_Still" in report["source_action"]) == (suffix == ".blend")
    assert report["frame_end"] - report["frame_start"] == 5
    (notice,) = (line for line in capfd.readouterr().out.splitlines() if "--action" in line)
    played, others = notice.split("--action")
    assert f'"{report["source_action"]}"' in played
    assert ("A_Still" in others) == (suffix != ".blend")
