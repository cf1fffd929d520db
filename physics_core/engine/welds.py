"""Constraints across a ball joint, and the one-way stop that is made of two of them.

PyBullet's ball joints have no usable limits. Its motors and welds drive all three axes, both ways,
with one limit on the torque. But about an axis on which a weld is aimed far out of reach, it gives
exactly that limit, whatever else happens. So a stop is two welds of equal strength, which are aimed
in opposite ways about every free axis, and cancel there. About the axis that is at its limit, the
first always pushes inward, and the second holds the joint to its fastest allowed spin. Their sum is
nothing until the joint would go faster, and never a pull.
"""

from collections.abc import Sequence

from ..dynamics.joint_stops import Stop
from ..dynamics.rigid_body import Model
from ..maths import rotations as rot
from ..maths.rotations import Array
from .bullet import ERROR_REDUCTION, Engine, Link

_ZERO = (0.0, 0.0, 0.0)
_OUT_OF_REACH_RAD = 1.5
"""A weld reads its error as Euler angles, which fold over at a right angle."""
_STRENGTH_RAD_S = 120.0
"""Each of a stop's welds could give the lighter body this spin in a step. The solver brings them
to their limits by degrees, so much stronger ones would not have cancelled by its last pass."""


class Pivot:
    """The point at which a body hangs from its parent."""

    def __init__(self, engine: Engine, model: Model, joint: int, links: list[Link]) -> None:
        body, parent = joint + 1, int(model.parents[joint])
        self._engine, self.child, self.parent = engine, links[body], links[parent]
        self._in_child_m = (-model.centres_m[body]).tolist()
        self._in_parent_m = (model.joints_in_parent_m[body] - model.centres_m[parent]).tolist()
        self._lightest_kg_m2 = float(model.inertias_kg_m2[[body, parent]].min())

    def join(self, kind: int, most: float, *frames: Sequence[float]) -> int:
        """A constraint of this kind. Its `frames` are quaternions, in the child and the parent."""
        ends, points_m = (*self.child, *self.parent), (self._in_child_m, self._in_parent_m)
        constraint: int = self._engine.createConstraint(*ends, kind, _ZERO, *points_m, *frames)
        self._engine.changeConstraint(constraint, maxForce=most)
        return constraint

    def hold(self, parent_from_body: Array, most_nm: float) -> int:
        """A weld that keeps the joint as it is, with at most this torque about each axis."""
        aim = rot.to_quaternion(parent_from_body).tolist()
        return self.join(self._engine.JOINT_FIXED, most_nm, (0, 0, 0, 1), aim)

    def stop(self, parent_from_body: Array, stop: Stop, step_s: float) -> list[int]:
        """The welds of a stop, which are good for one single step."""
        engine, far = self._engine, _OUT_OF_REACH_RAD
        axes = engine.getQuaternionFromEuler((0, 0, stop.heading_rad))
        in_parent = self._product(rot.to_quaternion(parent_from_body).tolist(), axes)
        inward, bounding = [], []
        for outward, fastest_rad_s in zip(stop.outward, stop.fastest_rad_s, strict=True):
            error_rad = min(max(fastest_rad_s * step_s / ERROR_REDUCTION, -far / 2), far)
            inward.append(-outward * far if outward else -far)
            bounding.append(outward * error_rad if outward else far)
        most_nm = self._lightest_kg_m2 * _STRENGTH_RAD_S / step_s
        errors = map(engine.getQuaternionFromEuler, (inward, bounding))
        aims = [self._product(in_parent, error) for error in errors]
        return [self.join(engine.JOINT_FIXED, most_nm, axes, aim) for aim in aims]

    def _product(self, first: Sequence[float], second: Sequence[float]) -> Sequence[float]:
        product: Sequence[float] = self._engine.multiplyTransforms(_ZERO, first, _ZERO, second)[1]
        return product
