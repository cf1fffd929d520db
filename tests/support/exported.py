"""Reads exports with programs that are not Blender, and compares them with the open scene."""

import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import bpy
import numpy as np
import pytest

from places import ROOT
from poise.physics_core.maths.rotations import length

READERS = ROOT / "tests" / "readers"
_BLENDER_FROM_FILE = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])

needs_readers = pytest.mark.skipif(
    not (shutil.which("node") and shutil.which("assimp") and (READERS / "node_modules").is_dir()),
    reason="`python3 build.py setup` installs three.js, gltf-validator and assimp",
)


class InThree:
    """A file as three.js plays it at some times: Z up, in metres, or a BVH in its own unit."""

    def __init__(self, path, times_s=(), joints_only=False, clip=0):
        command = ["node", "--single-threaded", READERS / "read.mjs", path, *map(str, times_s)]
        variables = os.environ | {"JOINTS_ONLY": "1" * joints_only, "CLIP": str(clip)}
        run = subprocess.run(command, capture_output=True, text=True, env=variables, timeout=120)
        assert run.returncode == 0, run.stderr
        found = json.loads(run.stdout)
        assert found.get("faults", []) == []
        self.clips, self.clip, self.nodes = found["clips"], found["clips"][clip], found["nodes"]
        self.unit_m = found.get("unit", 1)
        self._to_blender = _BLENDER_FROM_FILE.T * self.unit_m
        self.bones = {node["name"]: node for node in self.nodes if node["is_bone"]}

    def joints(self, names):
        """Shape (times, names, 3)."""
        return np.stack([self.bones[name]["places"] for name in names], 1) @ self._to_blender

    def vertices(self, at):
        """Of every mesh."""
        meshes = [node["vertices"][at] for node in self.nodes if node["vertices"]]
        return np.concatenate(meshes) @ self._to_blender

    def rests(self):
        """The matrix of each node before any clip plays."""
        return np.array([node["rest"] for node in self.nodes]).reshape(-1, 4, 4)

    def tree(self):
        return [(node["name"], node["parent"]) for node in self.nodes]


def in_assimp(path):
    """The scene that it reads, as XML."""
    dump = path.with_name(f"{path.name}.assxml")
    subprocess.run(["assimp", "dump", path, dump], check=True, capture_output=True, timeout=120)
    return ElementTree.parse(dump).getroot()


def seconds(frames):
    render = bpy.context.scene.render
    return (np.array(frames) - frames[0]) / render.fps * render.fps_base


def drawn_vertices(frame, leave=()):
    """Of everything that Blender draws on a frame, instances too."""
    bpy.context.scene.frame_set(frame)
    return np.array(
        [
            each.matrix_world @ vertex.co
            for each in bpy.context.evaluated_depsgraph_get().object_instances
            if each.object.type == "MESH" and each.object.name not in leave
            for vertex in each.object.data.vertices
        ]
    )


def gap(points, others):
    """The furthest that a point of either set is from the other set."""
    distances = length(np.unique(points.round(6), axis=0)[:, None] - others)
    return max(distances.min(axis=0).max(), distances.min(axis=1).max())
