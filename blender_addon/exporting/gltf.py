"""Writes a scene as binary glTF, and supplies what Blender's exporter gets wrong or leaves out."""

import json
import struct
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...physics_core.maths.rotations import Array
from .scene import Conventions, ExportScene

CONVENTIONS = Conventions(metres_per_unit=1.0, world_from_top=np.eye(4))
_JSON_AT, _CHUNK_HEADER = 20, 8
_FLOATS = {"componentType": 5126, "type": "SCALAR"}
_POINTER = "KHR_animation_pointer"


def write_glb(stage: ExportScene, path: Path) -> None:
    # The exporter gets a fractional rate wrong, so it is given a whole one and corrected after.
    render = stage.scene.render
    stretch, render.fps_base = render.fps_base, 1
    bpy.ops.export_scene.gltf(
        filepath=str(path),
        export_format="GLB",
        use_active_scene=True,
        export_animation_mode="ACTIVE_ACTIONS",
        export_nla_strips_merged_animation_name=stage.scene.name,
        export_anim_single_armature=False,  # or 4.2 mixes in every action of the file
        export_optimize_animation_size=False,
    )
    document, binary = _unpacked(path.read_bytes())
    _stretch_times(document, binary, stretch)
    _lift_skinned_meshes(document)
    if stage.curves and "animations" in document:
        _add_curves(document, binary, stage.curves)
    path.write_bytes(_packed(document, binary))


def _stretch_times(document: dict[str, Any], binary: bytearray, factor: float) -> None:
    for index in {s["input"] for each in document.get("animations", ()) for s in each["samplers"]}:
        accessor = document["accessors"][index]
        view = document["bufferViews"][accessor["bufferView"]]
        start = view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        times_s = np.frombuffer(binary, "<f4", accessor["count"], start)
        times_s *= factor
        accessor["min"], accessor["max"] = [float(times_s[0])], [float(times_s[-1])]


def _lift_skinned_meshes(document: dict[str, Any]) -> None:
    """The format wants them at the top, since no parent can move one."""
    nodes = document["nodes"]
    for node in (node for node in nodes if "children" in node):
        skinned = [child for child in node["children"] if "skin" in nodes[child]]
        node["children"] = [child for child in node["children"] if child not in skinned]
        document["scenes"][0]["nodes"] += skinned


def _add_curves(
    document: dict[str, Any], binary: bytearray, curves: dict[tuple[str, str], Array]
) -> None:
    """Each is an extra of its node, which a channel of the clip points at."""
    (clip,) = document["animations"]
    accessors, views = document["accessors"], document["bufferViews"]
    times = max((each["input"] for each in clip["samplers"]), key=lambda at: accessors[at]["count"])
    nodes = {node["name"]: at for at, node in enumerate(document["nodes"])}
    for (node, name), values in curves.items():
        document["nodes"][nodes[node]].setdefault("extras", {})[name] = float(values[0])
        views.append({"buffer": 0, "byteOffset": len(binary), "byteLength": 4 * len(values)})
        binary += values.astype("<f4").tobytes()
        accessors.append({"bufferView": len(views) - 1, "count": len(values), **_FLOATS})
        clip["samplers"].append({"input": times, "output": len(accessors) - 1})
        pointer = f"/nodes/{nodes[node]}/extras/{name.replace('~', '~0').replace('/', '~1')}"
        target = {"path": "pointer", "extensions": {_POINTER: {"pointer": pointer}}}
        clip["channels"].append({"sampler": len(clip["samplers"]) - 1, "target": target})
    document["buffers"][0]["byteLength"] = len(binary)
    document.setdefault("extensionsUsed", []).append(_POINTER)


def _unpacked(glb: bytes) -> tuple[dict[str, Any], bytearray]:
    """The document and its buffer."""
    end = _JSON_AT + struct.unpack_from("<I", glb, 12)[0]
    return json.loads(glb[_JSON_AT:end]), bytearray(glb[end + _CHUNK_HEADER :])


def _packed(document: dict[str, Any], binary: bytearray) -> bytes:
    text = json.dumps(document, separators=(",", ":")).encode()
    chunks = {b"JSON": text + b" " * (-len(text) % 4), b"BIN": bytes(binary)}
    body = b"".join(
        struct.pack("<I4s", len(data), kind) + data for kind, data in chunks.items() if data
    )
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body
