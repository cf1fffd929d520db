# mypy: disable-error-code="valid-type"
"""The rows of a character's lists, and what Poise saves on the objects around it."""

from typing import Any

import bpy

from ...physics_core.control.common.blows import hit_for, usual_kick_m_s
from ...physics_core.directing import FASTEST_GET_UP, MOST_HIT_STRENGTH, MOST_WEIGHT, OUTCOMES, Hit
from ...physics_core.ragdoll import EXTRA
from ...physics_core.scenery import Collider, Prop
from ...physics_core.skeleton import ROLES
from ...physics_core.storage.presets import hit_kinds
from ..settings import (
    PUSH_SPEEDS_M_S,
    ArrowHit,
    ArrowOutcome,
    ArrowPush,
    PinSetting,
    Ref,
    Settings,
    WalkSettings,
)
from .kinds import (
    KEYABLE,
    BoolProperty,
    FloatProperty,
    IntProperty,
    StringProperty,
    choice,
    described,
    hit_choice,
    option_number,
    property_for,
    ref_in,
    target,
)
from .strengths import mass_kg, size_arrow, word_for

OTHER_BONE = "other_bone"
BODIES = (*ROLES[:1], "spine", *ROLES[1:])
PARTS = (*BODIES, OTHER_BONE)
USUAL_PART = "as_its_kind"
CUSTOM_PUSH = "custom"
PUSH_DURATION_S = 0.2
_SUITING, _AS_ITS_KIND = "Each suits the character's mass", (0.3, 3.0)
_AS_THE_SHOT = {"as_the_shot": ("As the Shot", "Whatever the character's Outcome is")}


def _enabled() -> Any:
    return BoolProperty(name="Enabled", description="Use this in the simulation", default=True)


def _strength(name: str) -> Any:
    return FloatProperty(
        name=name,
        description="0 is limp and 1 is the muscles as set; the body's multiplies each region's",
        default=1,
        min=0,
        max=2,
        soft_max=1,
        subtype="FACTOR",
        options=KEYABLE,
    )


def _weight(name: str, does: str) -> Any:
    return FloatProperty(
        name=name,
        description=f"{does}. 0 is off, and 1 is the usual amount",
        default=1,
        min=0,
        max=MOST_WEIGHT,
        subtype="FACTOR",
        options=KEYABLE,
    )


def _is_another(row: Any, candidate: Any) -> bool:
    return bool(candidate != row.id_data)


def _is_another_armature(row: Any, candidate: Any) -> bool:
    return candidate.type == "ARMATURE" and _is_another(row, candidate)


def _bone() -> Any:
    return StringProperty(name="Bone", description="A simulated bone of a creature or of a chain")


def body_of(row: Any, prefix: str = "") -> str:
    """The name of the ragdoll's body that a row's `body` and `bone` choose."""
    part = getattr(row, f"{prefix}body")
    return EXTRA + getattr(row, f"{prefix}bone") if part == OTHER_BONE else str(part)


def choose_body(row: Any, body: str, prefix: str = "") -> None:
    extra = body.startswith(EXTRA)
    setattr(row, f"{prefix}body", OTHER_BONE if extra else body)
    setattr(row, f"{prefix}bone", body.removeprefix(EXTRA) if extra else "")


def _size_arrow(row: Any, context: Any) -> None:
    size_arrow(row.arrow, row.kick_m_s)


def _force() -> Any:
    return FloatProperty(
        name="Newtons",
        description="The force while it lasts",
        min=0,
        precision=0,
        step=1000,
        get=lambda row: row.kick_m_s * mass_kg(row.id_data) / row.lasts_s,
        set=lambda row, force_n: row.set_kick(force_n * row.lasts_s / mass_kg(row.id_data)),
    )


def _set_how_hard(hit: Any, number: int) -> None:
    """No jab is as hard as a car, so a strength far from its kind's own makes it another kind."""
    word = next(word for word in PUSH_SPEEDS_M_S if option_number(word) == number)
    if word != hit.how_hard:
        part = hit_kinds()[hit.kind]["body"] if hit.body == USUAL_PART else body_of(hit)
        kick_m_s = PUSH_SPEEDS_M_S[word]
        if not _AS_ITS_KIND[0] < kick_m_s / usual_kick_m_s(hit.kind) < _AS_ITS_KIND[1]:
            hit.kind = hit_for(part, kick_m_s)[0]
        hit.set_kick(kick_m_s)


class _Ending:
    """The fields with which a hit or a push has an outcome of its own."""

    outcome: described("Outcome", "How this one ends", _AS_THE_SHOT | OUTCOMES)
    fall_way: property_for(Settings, "fall_way")
    use_fall_frame: BoolProperty(name="Set Frame", description="Choose when it lands")
    fall_frame: property_for(Settings, "fall_frame")

    def ending(self) -> ArrowOutcome | None:
        frame = self.fall_frame if self.use_fall_frame else None
        is_own = self.outcome in OUTCOMES
        return ArrowOutcome(self.outcome, self.fall_way, frame) if is_own else None


class PoisePush(_Ending, bpy.types.PropertyGroup):
    enabled: _enabled()
    arrow: target("arrow", "Arrow", "The push goes where this object's Z axis points")
    arrow_name: StringProperty()
    body: choice("Body Part", "Where the push lands", PARTS, "chest")
    bone: _bone()
    frame: IntProperty(name="Frame", description="When the push starts", default=1)
    duration_s: FloatProperty(
        name="Duration (s)",
        description="The same strength in less time is a sharper hit",
        default=PUSH_DURATION_S,
        min=0.001,
        soft_min=0.02,
        soft_max=2,
    )
    strength: choice(
        "Strength", _SUITING, (*PUSH_SPEEDS_M_S, CUSTOM_PUSH), "shove", update=_size_arrow
    )
    impulse_ns: FloatProperty(
        name="Impulse (N·s)",
        description="Force times duration",
        default=50,
        min=0,
        soft_max=500,
        update=_size_arrow,
    )
    force_n: _force()

    @property
    def lasts_s(self) -> float:
        return float(self.duration_s)

    @property
    def kick_m_s(self) -> float:
        return PUSH_SPEEDS_M_S.get(self.strength) or self.impulse_ns / mass_kg(self.id_data)

    def set_kick(self, kick_m_s: float) -> None:
        self.strength, self.impulse_ns = CUSTOM_PUSH, kick_m_s * mass_kg(self.id_data)

    def setting(self) -> ArrowPush:
        strength = self.impulse_ns if self.strength == CUSTOM_PUSH else self.strength
        arrow = ref_in(self, "arrow") or Ref(self.name, None)
        return ArrowPush(arrow, body_of(self), self.frame, self.duration_s, strength, self.ending())


class PoiseHit(_Ending, bpy.types.PropertyGroup):
    enabled: _enabled()
    arrow: target("arrow", "Arrow", "The hit travels where this object's Z axis points")
    arrow_name: StringProperty()
    kind: hit_choice(update=_size_arrow)
    body: choice("Body Part", "Where the hit lands", (USUAL_PART, *PARTS))
    bone: _bone()
    frame: IntProperty(name="Frame", description="When the hit lands", default=1)
    strength: FloatProperty(
        name="Strength",
        description="1 is the kind's own impulse, which suits the character's size and mass",
        default=Hit.strength,
        min=0,
        max=MOST_HIT_STRENGTH,
        soft_max=3,
        update=_size_arrow,
    )
    how_hard: choice(
        "Strength",
        _SUITING,
        tuple(PUSH_SPEEDS_M_S),
        get=lambda hit: option_number(word_for(hit.kick_m_s)),
        set=_set_how_hard,
    )
    force_n: _force()

    @property
    def lasts_s(self) -> float:
        return hit_kinds()[self.kind]["duration_s"]

    @property
    def kick_m_s(self) -> float:
        return float(self.strength * usual_kick_m_s(self.kind))

    def set_kick(self, kick_m_s: float) -> None:
        self.strength = kick_m_s / usual_kick_m_s(self.kind)

    def setting(self) -> ArrowHit:
        body = None if self.body == USUAL_PART else body_of(self)
        arrow = ref_in(self, "arrow") or Ref(self.name, None)
        return ArrowHit(arrow, self.kind, body, self.frame, self.strength, self.ending())


class PoisePin(bpy.types.PropertyGroup):
    enabled: _enabled()
    handle: target("handle", "Handle", "Holds the pin's keys")
    handle_name: StringProperty()
    body: choice("Body Part", "What is held", PARTS, "hand.R")
    bone: _bone()
    target: target("target", "To", "An object, a loose prop or a character", poll=_is_another)
    target_name: StringProperty()
    target_body: choice("Their Part", "The other character's body part", PARTS, "hand.L")
    target_bone: _bone()
    snap: BoolProperty(
        name="Snap",
        description="Draw the two together, instead of keeping the gap they have as it takes hold",
        default=True,
    )
    elastic: BoolProperty(
        name="Elastic", description="Only tug the body toward the object, as a spring would"
    )

    def setting(self) -> PinSetting:
        handle = ref_in(self, "handle") or Ref(self.name, None)
        target = ref_in(self, "target")
        own, theirs = body_of(self), body_of(self, "target_")
        return PinSetting(handle, own, target, theirs, self.snap, self.elastic)


class PoiseCharacter(bpy.types.PropertyGroup):
    enabled: _enabled()
    armature: target("armature", "Character", "Simulated with this one", poll=_is_another_armature)
    armature_name: StringProperty()


class PoiseGetUp(bpy.types.PropertyGroup):
    action: target("action", "Get-Up", "A clip that starts lying down", bpy.types.Action)
    action_name: StringProperty()


class PoiseKeys(bpy.types.PropertyGroup):
    """`Object.poise_keys`: `held` on a pin's handle, and the rest on a character's controls."""

    strength: _strength("Whole Body")
    strength_spine: _strength("Spine")
    strength_head: _strength("Head")
    strength_arm_l: _strength("Left Arm")
    strength_arm_r: _strength("Right Arm")
    strength_leg_l: _strength("Left Leg")
    strength_leg_r: _strength("Right Leg")
    balance: FloatProperty(
        name="Balance",
        description="At 0 the character does nothing to stay up",
        default=1,
        min=0,
        max=1,
        subtype="FACTOR",
        options=KEYABLE,
    )
    flinch: _weight("Flinch", "Give way where a blow lands")
    clutch: _weight("Clutch", "Double over and hold the wound")
    look: _weight("Look", "Turn the head toward where a blow came from")
    collapse: _weight("Collapse", "Lose the legs' strength after a heavy hit")
    windmill: _weight("Windmill", "Circle the arms in a long fall")
    writhe: _weight("Writhe", "Squirm on the ground after a hit")
    get_up: FloatProperty(
        name="Get-Up Pace",
        description="At 0 a character that has fallen stays down. Otherwise, how briskly it rises",
        default=1,
        min=0,
        max=FASTEST_GET_UP,
        subtype="FACTOR",
        options=KEYABLE,
    )
    intensity: property_for(Settings, "intensity", options=KEYABLE)
    held: BoolProperty(
        name="Held", description="Key this to take hold and let go", default=True, options=KEYABLE
    )
    speed_m_s: property_for(WalkSettings, "speed_m_s", options=KEYABLE)
    heading_rad: property_for(WalkSettings, "heading_rad", options=KEYABLE)


def _swap_defaults(solid: Any, context: Any) -> None:
    """Ground grips and a prop tumbles, unless the user has said otherwise."""
    old, new = (Collider, Prop) if solid.loose else (Prop, Collider)
    for name in ("friction", "bounce"):
        typed = solid.loose and solid.is_property_set(name)
        if not typed and abs(getattr(solid, name) - getattr(old, name)) < 1e-6:
            setattr(solid, name, getattr(new, name))
            if not solid.loose:
                solid.property_unset(name)


class PoiseSolid(bpy.types.PropertyGroup):
    """`Object.poise_solid`: how an object behaves as scenery."""

    solid: choice("Solid", "Whether characters collide with it", ("automatic", "always", "never"))
    friction: FloatProperty(
        name="Friction",
        description="0 is ice and 1 is rubber",
        default=Collider.friction,
        min=0,
        max=1,
        subtype="FACTOR",
    )
    bounce: FloatProperty(
        name="Bounce",
        description="The share of its speed that a hit gives back",
        default=Collider.bounce,
        min=0,
        max=1,
        subtype="FACTOR",
    )
    loose: BoolProperty(
        name="Loose", description="Simulate and bake this object too", update=_swap_defaults
    )
    mass_kg: FloatProperty(name="Mass (kg)", default=Prop.mass_kg, min=0.01, max=10_000)
    release_frame: IntProperty(
        name="Release",
        description="It follows its keys until this frame, and goes on with the speed that it had",
        default=1,
    )


CLASSES = (PoisePush, PoiseHit, PoisePin, PoiseCharacter, PoiseGetUp, PoiseKeys, PoiseSolid)
