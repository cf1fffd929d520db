"""Skinned meshes for bare rigs: an artist's mannequin for a humanoid, capsules for a creature."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

import bpy
import numpy as np

from ...physics_core.maths.rotations import IDENTITY, UP, Array, frame, length
from ...physics_core.ragdoll import HUMAN_LEG_M, Capsule, RagdollSpec
from ...physics_core.skeleton import SIDES

_AROUND = 16
_WOOD = (0.80, 0.56, 0.33, 1.0)
_JOINT = (0.20, 0.13, 0.09, 1.0)

# A profile's rows are (along, half width, half depth, forward), in metres on an adult.
_PELVIS = ((-0.085, 0, 0, 0), (-0.085, 0.05, 0.06, 0), (-0.02, 0.115, 0.105, -0.012),
           (0.05, 0.16, 0.11, -0.008), (0.135, 0.125, 0.085, 0), (0.135, 0, 0, 0))  # fmt: skip
_CHEST = ((-0.28, 0, 0, 0.02), (-0.28, 0.115, 0.085, 0.02), (-0.19, 0.135, 0.105, 0.025),
          (-0.08, 0.165, 0.125, 0.03), (0.03, 0.175, 0.085, 0.01), (0.06, 0.06, 0.05, 0.005),
          (0.06, 0, 0, 0.005))  # fmt: skip
_HEAD = ((-0.035, 0, 0, 0.06), (-0.035, 0.035, 0.04, 0.055), (0.03, 0.068, 0.085, 0.03),
         (0.12, 0.086, 0.108, 0.012), (0.195, 0.055, 0.07, 0.008),
         (0.195, 0, 0, 0.008))  # fmt: skip
_HAND = ((0.012, 0, 0, 0), (0.012, 0.018, 0.026, 0), (0.07, 0.021, 0.05, 0.004),
         (0.13, 0.013, 0.04, 0), (0.175, 0.009, 0.026, 0), (0.175, 0, 0, 0))  # fmt: skip
_FOOT = ((-0.062, 0, 0.025), (-0.062, 0.03, 0.026), (-0.015, 0.04, 0.04), (0.05, 0.043, 0.03),
         (0.125, 0.052, 0.019), (0.185, 0.034, 0.013), (0.185, 0, 0.013))  # fmt: skip
"""Rows of (forward, half width, half height), each resting on the sole."""
_LIMBS = {
    "thigh": ("shin", 0.058, (0.062, 0.088, 0.066, 0.05)),
    "shin": ("foot", 0.047, (0.046, 0.064, 0.042, 0.031)),
    "upper_arm": ("forearm", 0.05, (0.041, 0.05, 0.042, 0.034)),
    "forearm": ("hand", 0.033, (0.034, 0.045, 0.031, 0.024)),
}
"""The next part, the radius of the ball joint, and four radii along the limb."""


class Mount(NamedTuple):
    """Where a part of the figure goes. Standing, a body has X right, Y forward and Z up."""

    bone: str
    bone_from_body: Array


class Ring(NamedTuple):
    role: str
    points: Array
    """In armature space, at rest."""


class _Fit:
    """Places rings, given in adult metres, on an armature's rest pose."""

    def __init__(self, armature: bpy.types.Object, mounts: Mapping[str, Mount]) -> None:
        self.origin: dict[str, Array] = {}
        self.axes: dict[str, Array] = {}
        for role, mount in mounts.items():
            rest = np.array(armature.data.bones[mount.bone].matrix_local)
            self.origin[role], self.axes[role] = rest[:3, 3], rest[:3, :3] @ mount.bone_from_body
        leg = np.diff([self.origin[f"{part}.L"] for part in ("thigh", "shin", "foot")], axis=0)
        self.unit = float(length(leg).sum()) / HUMAN_LEG_M

    def between(self, part: str) -> Array:
        return (self.origin[f"{part}.L"] + self.origin[f"{part}.R"]) / 2

    def rings(
        self, role: str, origin: Array, axes: Array, profile: Array, squareness: float = 1.0
    ) -> list[Ring]:
        angles = np.linspace(0, 2 * np.pi, _AROUND, endpoint=False)
        x, y = (np.sign(v) * np.abs(v) ** squareness for v in (np.cos(angles), np.sin(angles)))
        sections = (
            np.stack([width * x, forward + depth * y, np.full(_AROUND, along)], axis=-1)
            for along, width, depth, forward in profile
        )
        return [Ring(role, origin + self.unit * section @ axes.T) for section in sections]

    def upright(self, role: str, origin: Array, profile: object) -> list[Ring]:
        return self.rings(role, origin, self.axes[role], np.array(profile))

    def ball(self, role: str, radius_m: float) -> list[Ring]:
        angles = np.linspace(0, np.pi, 5)
        radii = 1.1 * radius_m * np.sin(angles)
        profile = np.stack([-radius_m * np.cos(angles), radii, radii, 0 * radii], axis=-1)
        return self.rings(role, self.origin[role], IDENTITY, profile)


def add_figure(
    armature: bpy.types.Object, mounts: Mapping[str, Mount], ankle_height_m: float
) -> bpy.types.Object:
    """A new mesh object, in no collection yet, skinned to the bones that `mounts` names by role.

    `ankle_height_m` is the ankle's height above the sole, scaled to an adult.
    """
    return _add_surfaces(armature, mounts, _parts(_Fit(armature, mounts), ankle_height_m))


def add_capsules(
    armature: bpy.types.Object,
    mounts: Mapping[str, Mount],
    ragdoll: RagdollSpec,
    units_per_m: float,
) -> bpy.types.Object:
    """A new mesh object, in no collection yet. `units_per_m` is of the armature's own space."""
    surfaces = []
    for body in ragdoll.bodies:
        mount = mounts[body.name]
        rest = np.array(armature.data.bones[mount.bone].matrix_local)
        rig_from_body = rest[:3, :3] @ mount.bone_from_body * units_per_m
        for capsule in body.shapes:
            rings = _rings_m(capsule) @ rig_from_body.T + rest[:3, 3]
            surfaces.append(([Ring(body.name, ring) for ring in rings], False))
    return _add_surfaces(armature, mounts, surfaces)


def _rings_m(capsule: Capsule) -> Array:
    """A capsule's rings of vertices, shape (rings, _AROUND, 3)."""
    along = np.subtract(capsule.end_m, capsule.start_m)
    along = along if length(along) > 1e-9 else UP
    axes = frame(along, IDENTITY[np.abs(along).argmin()])
    around = np.linspace(0, 2 * np.pi, _AROUND, endpoint=False)
    circle = np.outer(np.cos(around), axes[:, 0]) + np.outer(np.sin(around), axes[:, 1])
    return np.array(
        [
            end + capsule.radius_m * (np.cos(angle) * circle + np.sin(angle) * axes[:, 2])
            for end, first in ((capsule.start_m, -np.pi / 2), (capsule.end_m, 0))
            for angle in np.linspace(first, first + np.pi / 2, 4)
        ]
    )


def _add_surfaces(
    armature: bpy.types.Object,
    mounts: Mapping[str, Mount],
    surfaces: Iterable[tuple[list[Ring], bool]],
) -> bpy.types.Object:
    """A skinned mesh of closed surfaces. Those marked True are dark, as joints."""
    points: list[Array] = []
    owners, faces, dark = [], [], []
    for rings, is_joint in surfaces:
        first = sum(map(len, points))
        # Each vertex has one bone: blended weights would collapse on a contorted rest pose.
        runs = [
            (role, _rounded(np.array([ring.points for ring in run])))
            for role, run in groupby(rings, key=lambda ring: ring.role)
        ]
        surface = np.concatenate([run for _, run in runs])
        owners += [role for role, run in runs for _ in range(len(run) * _AROUND)]
        grid = first + np.arange(len(surface) * _AROUND).reshape(-1, _AROUND)
        turned = np.roll(grid, -1, axis=1)
        quads = np.stack([grid[:-1], turned[:-1], turned[1:], grid[1:]], axis=-1).reshape(-1, 4)
        points.append(surface.reshape(-1, 3))
        faces += quads.tolist()
        dark += [is_joint] * len(quads)

    mesh = bpy.data.meshes.new(f"{armature.name} Body")
    mesh.from_pydata(np.concatenate(points).tolist(), [], faces)
    mesh.shade_smooth()
    for name, colour in (("Wood", _WOOD), ("Joint", _JOINT)):
        mesh.materials.append(bpy.data.materials.new(f"Mannequin {name}"))
        mesh.materials[-1].diffuse_color = colour
    mesh.polygons.foreach_set("material_index", dark)
    figure = bpy.data.objects.new(mesh.name, mesh)
    roles = np.array(owners)
    for role in dict.fromkeys(owners):
        group = figure.vertex_groups.new(name=mounts[role].bone)
        group.add(np.flatnonzero(roles == role).tolist(), 1.0, "REPLACE")
    figure.parent = armature
    figure.modifiers.new("Armature", "ARMATURE").object = armature
    return figure


def _parts(fit: _Fit, ankle_height_m: float) -> Iterator[tuple[list[Ring], bool]]:
    """Each closed surface, and whether it is a joint."""
    hips, shoulders, head = fit.between("thigh"), fit.between("upper_arm"), fit.origin["head"]
    yield fit.upright("pelvis", hips, _PELVIS), False
    yield fit.upright("chest", shoulders, _CHEST), False
    yield fit.upright("head", head, _HEAD), False
    waist = fit.upright("pelvis", hips, [(0.07, 0, 0, 0), (0.07, 0.1, 0.072, 0)])
    ribs = fit.upright("chest", shoulders, [(-0.2, 0.1, 0.072, 0.02), (-0.2, 0, 0, 0.02)])
    yield waist + ribs, True
    collar = fit.upright("chest", shoulders, [(0, 0, 0, 0.01), (0, 0.044, 0.044, 0.01)])
    yield collar + fit.upright("head", head, [(0.06, 0.04, 0.04, 0.01), (0.06, 0, 0, 0.01)]), True
    for side in SIDES:
        for part in _LIMBS:
            yield fit.ball(f"{part}.{side}", _LIMBS[part][1]), True
            yield _limb(fit, part, side), False
        foot, hand = f"foot.{side}", f"hand.{side}"
        # A quarter turn about X lays the profile's axis forward, and its "forward" down.
        lying = fit.axes[foot] @ frame(IDENTITY[1], IDENTITY[0])
        profile = [(y, w, h if w else 0, ankle_height_m - h) for y, w, h in _FOOT]
        yield fit.rings(foot, fit.origin[foot], lying, np.array(profile), squareness=0.6), False
        yield fit.ball(foot, max(0.033, min(0.05, ankle_height_m - 0.055))), True
        if hand in fit.origin:
            hanging = fit.axes[hand] @ frame(-IDENTITY[2], IDENTITY[0])
            yield fit.ball(hand, 0.024), True
            yield fit.rings(hand, fit.origin[hand], hanging, np.array(_HAND)), False


def _limb(fit: _Fit, part: str, side: str) -> list[Ring]:
    following, ball_m, radii_m = _LIMBS[part]
    role = f"{part}.{side}"
    start, axes = fit.origin[role], fit.axes[role]
    # Without a hand bone, the forearm gets an adult's length.
    span = fit.origin.get(f"{following}.{side}", start - 0.3 * fit.unit * axes[:, 2]) - start
    ends_m = (0.35 * ball_m, float(length(span)) / fit.unit - 0.45 * radii_m[-1])
    along = np.interp([0, 0, 0.27, 0.7, 1, 1], [0, 1], ends_m)
    radii = np.array([0, *radii_m, 0])
    profile = np.stack([along, radii, radii, 0 * radii], axis=-1)
    return fit.rings(role, start, frame(span, axes[:, 0]), profile)


def _rounded(rows: Array) -> Array:
    """Two rounds of Chaikin's corner cutting along the first axis, with the ends kept."""
    for _ in range(2):
        cuts = np.stack([3 * rows[:-1] + rows[1:], rows[:-1] + 3 * rows[1:]], axis=1) / 4
        rows = np.concatenate([rows[:1], cuts.reshape(-1, *rows.shape[1:])[1:-1], rows[-1:]])
    return rows
