"""Writes a scene as binary glTF, and supplies what Blender's exporter gets wrong or leaves out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...physics_core.maths.rotations import Array
from ..importing.glb import packed, unpacked
from .film import Cut
from .scene import Conventions, ExportScene

CONVENTIONS = Conventions(metres_per_unit=1.0, world_from_top=np.eye(4))
_FLOATS = {"componentType": 5126, "type": "SCALAR"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}
_POINTER = "KHR_animation_pointer"


def write_glb(stage: ExportScene, cuts: Sequence[Cut], path: Path) -> None:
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
    document, binary = unpacked(path.read_bytes())
    _stretch_times(document, binary, stretch)
    _lift_skinned_meshes(document)
    if stage.curves and "animations" in document:
        _add_curves(document, binary, stage.curves)
    if len(cuts) > 1 and "animations" in document:
        _cut(document, binary, cuts)
    path.write_bytes(packed(document, binary))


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


def _cut(document: dict[str, Any], binary: bytearray, cuts: Sequence[Cut]) -> None:
    """Makes several clips of the one. Each reads its own stretch of the same numbers."""
    (whole,), accessors = document["animations"], document["accessors"]
    longest = max(
        (each["input"] for each in whole["samplers"]), key=lambda at: accessors[at]["count"]
    )
    times, originals = accessors[longest], [dict(each) for each in accessors]
    view = document["bufferViews"][times["bufferView"]]
    times_s = np.frombuffer(binary, "<f4", times["count"], view.get("byteOffset", 0))
    document["animations"] = []
    for name, samples in cuts:
        accessors.append(times | {"count": len(samples), "max": [float(times_s[len(samples) - 1])]})
        own_times, samplers = len(accessors) - 1, []
        for sampler in whole["samplers"]:
            output, keys = originals[sampler["output"]], originals[sampler["input"]]["count"]
            stretch, read_at = samples, own_times
            if keys < len(times_s):  # It never changes.
                accessors.append(originals[sampler["input"]] | {"count": 1, "max": [0.0]})
                stretch, read_at = range(1), len(accessors) - 1
            per_key = output["count"] // keys
            skipped_bytes = 4 * _WIDTHS[output["type"]] * per_key * stretch.start
            start = output.get("byteOffset", 0) + skipped_bytes
            accessors.append(output | {"byteOffset": start, "count": per_key * len(stretch)})
            samplers.append(sampler | {"input": read_at, "output": len(accessors) - 1})
        document["animations"].append(whole | {"name": name, "samplers": samplers})
