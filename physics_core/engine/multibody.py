"""A section of a ragdoll as one of PyBullet's multibodies, and the seam that joins two."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..dynamics.rigid_body import Model
from ..maths import rotations as rot
from ..maths.rotations import UP, Array
from ..ragdoll import Body, Capsule, as_vector
from .bullet import Engine
from .welds import Pivot

_BODY_FRICTION = 0.6
_TOES_SHARE = 0.05
_NO_TURN = (0.0, 0.0, 0.0, 1.0)
_ZERO = (0.0, 0.0, 0.0)
_UNBREAKABLE_N = 1e12


class Multibody:
    """These bodies of the model, depth first. The first is the base, and floats."""

    def __init__(self, engine: Engine, model: Model, bodies: list[int]) -> None:
        self._engine, self.bodies, spec = engine, bodies, model.spec
        parts = _with_toes([spec.bodies[body] for body in bodies], spec.names)
        names = [part.name for part in parts]
        self.links = [names.index(spec.names[body]) - 1 for body in bodies]
        """Each body's link. Toes have the link after their foot's."""
        self.ball_links = self.links[1:]
        self.joints = np.array(bodies[1:], int) - 1
        """The model's joint at each of `ball_links`."""
        self.sides = [side for side, foot in enumerate(model.feet) if foot in bodies]
        """Which of the feet it has."""
        feet = [model.feet[side] for side in self.sides]
        self.toes = [self.links[bodies.index(foot)] + 1 for foot in feet]
        self.body_of_link = dict(zip(self.links + self.toes, bodies + feet, strict=True))
        self.id = self._build(parts, model.paws)

    def link_values(self) -> list[float]:
        """Each body's position, velocity, quaternion and spin, in the world."""
        position, turn = self._engine.getBasePositionAndOrientation(self.id)
        velocity, spin = self._engine.getBaseVelocity(self.id)
        values = [*position, *velocity, *turn, *spin]
        if self.ball_links:
            for link in self._engine.getLinkStates(self.id, self.ball_links, 1, 1):
                values += link[0] + link[6] + link[1] + link[7]
        return values

    def set_friction(self, most_nm: Array) -> None:
        """Has each of the model's joints resist turning, with up to this torque about each axis."""
        if count := len(self.ball_links):
            self._engine.setJointMotorControlMultiDofArray(
                self.id,
                self.ball_links,
                self._engine.POSITION_CONTROL,
                [_NO_TURN] * count,
                forces=most_nm[self.joints, None].repeat(3, axis=1).tolist(),
                positionGains=[0.0] * count,
                velocityGains=[1.0] * count,
            )

    def _build(self, parts: list[Body], paws: list[int]) -> int:
        engine = self._engine
        base, *links = parts
        count = len(links)
        # PyBullet numbers links depth first, as these already are.
        built: int = engine.createMultiBody(
            baseMass=base.mass_kg,
            baseCollisionShapeIndex=self._shape(base),
            baseInertialFramePosition=base.centre_m,
            linkMasses=[link.mass_kg for link in links],
            linkCollisionShapeIndices=[self._shape(link) for link in links],
            linkVisualShapeIndices=[-1] * count,
            linkPositions=[link.joint_in_parent_m for link in links],
            linkOrientations=[_NO_TURN] * count,
            linkInertialFramePositions=[link.centre_m for link in links],
            linkInertialFrameOrientations=[_NO_TURN] * count,
            linkParentIndices=[link.parent for link in links],
            linkJointTypes=[
                engine.JOINT_REVOLUTE if i in self.toes else engine.JOINT_SPHERICAL
                for i in range(count)
            ],
            linkJointAxis=[(1, 0, 0)] * count,
            flags=engine.URDF_USE_SELF_COLLISION,
        )
        for link, part in enumerate(parts, -1):
            engine.changeDynamics(
                built,
                link,
                localInertiaDiagonal=part.inertia_kg_m2,
                lateralFriction=1.0 if self.body_of_link[link] in paws else _BODY_FRICTION,
            )
        # A call that names damping applies wholly to the base, so it stands alone.
        engine.changeDynamics(built, -1, linearDamping=0, angularDamping=0)
        for link in self.ball_links:  # the default motors would lock every joint
            engine.setJointMotorControlMultiDof(
                built, link, engine.POSITION_CONTROL, _NO_TURN, force=_ZERO
            )
        return built

    def _shape(self, body: Body) -> int:
        engine = self._engine
        starts = np.array([shape.start_m for shape in body.shapes])
        spans = np.array([shape.end_m for shape in body.shapes]) - starts
        lengths = rot.length(spans)
        shape: int = engine.createCollisionShapeArray(
            [engine.GEOM_CAPSULE if length > 0 else engine.GEOM_SPHERE for length in lengths],
            radii=[shape.radius_m for shape in body.shapes],
            lengths=lengths.tolist(),
            collisionFramePositions=(starts + spans / 2).tolist(),
            collisionFrameOrientations=rot.to_quaternion(rot.between(UP, spans)).tolist(),
        )
        return shape


class Seam:
    """A ball joint between two multibodies, made of a constraint."""

    def __init__(self, engine: Engine, pivot: Pivot) -> None:
        self._engine, self._child, self._parent = engine, pivot.child, pivot.parent
        pivot.join(engine.JOINT_POINT2POINT, _UNBREAKABLE_N)
        engine.let_collide(self._child, self._parent, False)

    def drive(self, torque_nm: Array) -> None:
        """On the child, in world axes, for the next step."""
        self._engine.applyExternalTorque(*self._child, torque_nm, self._engine.WORLD_FRAME)
        self._engine.applyExternalTorque(*self._parent, -torque_nm, self._engine.WORLD_FRAME)


def _with_toes(bodies: list[Body], all_names: tuple[str, ...]) -> list[Body]:
    """Adds a hinged link after each foot, too light to matter to the equations of motion.

    Without toes, a body on the balls of its feet would have to balance on a line.
    """
    links: list[Body] = []
    for body in bodies:
        names = [link.name for link in links]
        parent = names.index(all_names[body.parent]) if links else -1
        links.append(replace(body, parent=parent))
        if body.toes_m > 0:
            pads = body.shapes[-2:]
            hinge = np.mean([pad.start_m for pad in pads], axis=0)
            # Light toes whip, and as small as the pads they would slip through a mesh.
            radius_m = 2 * pads[0].radius_m
            tips = [as_vector(pad.start_m - hinge + (0, body.toes_m, radius_m / 2)) for pad in pads]
            toes = replace(
                body,
                name=f"toes of {body.name}",
                parent=len(links) - 1,
                joint_in_parent_m=as_vector(hinge),
                mass_kg=_TOES_SHARE * body.mass_kg,
                centre_m=_ZERO,
                inertia_kg_m2=as_vector(_TOES_SHARE * np.array(body.inertia_kg_m2)),
                shapes=tuple(Capsule(tip, tip, radius_m) for tip in tips),
            )
            links[-1:] = replace(links[-1], mass_kg=body.mass_kg - toes.mass_kg), toes
    return links
