"""A simulation's whole input, the `Shot`, and its whole output, the `Take`."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated

from .controllers import CONTROLLERS, ControllerKind
from .declaring import check_settings, setting
from .directing import (
    FALL_WAYS,
    MOST_INTENSITY,
    OUTCOMES,
    REGIONS,
    Hit,
    Keys,
    Mark,
    Outcome,
    Pin,
    Span,
)
from .errors import InputError, require, require_known
from .files.schema import Amount, Points, Series, Shares, shaped
from .maths.rotations import Array
from .policy import Policy
from .ragdoll import RagdollSpec, Vector
from .scenery import Furniture, Motion, Scenery
from .skeleton import Clip, is_humanoid
from .walk import Walk

EFFORTS = {"draft": ("Draft", "One pass"), "final": ("Final", "Search where the draft fails")}
FEET = ("foot.L", "foot.R")
GRAVITY_M_S2 = 9.81
TICK_HZ = 80
"""The rate of the reference, of the controllers and of the record of a take."""
TICK_S = 1 / TICK_HZ
PHYSICS_HZ = 240
"""The engine's rate, except where something moves fast enough to need shorter steps."""
LONGEST_SETTLING_S, LONGEST_GET_UP_S = 6.0, 9.0
"""The most that a take goes on past its clip's end; and the more, if a character can get up."""
LAP_S = 30.0
"""The most that live mode goes on past a clip's end, before it starts again."""
ASSIST_LEVER_M = 0.3
"""The assist torque's ceiling is its force's ceiling times this."""


def ticks_in(seconds: float) -> int:
    return round(seconds * TICK_HZ)


def ticks_for(clip: Clip) -> int:
    """How many it takes to reach its last sample."""
    return max(math.ceil(clip.duration_s * TICK_HZ - 1e-6) + 1, 4)


def lap_samples(clip: Clip, live_s: float) -> int:
    """How many a live shot is planned for."""
    laps = max(math.ceil((live_s - clip.duration_s) / LAP_S - 1e-3), 1)
    return len(clip.positions_m) + round(laps * LAP_S * clip.rate_hz)


@dataclass(frozen=True)
class MuscleStyle:
    """How every joint's PD muscle is set."""

    stiffness: float = setting(
        400.0, "Stiffness", "N·m/rad for each kg·m² that a joint moves",
        least=0, slider_most=2000, called="muscle stiffness",
    )  # fmt: skip
    """So the square of the joint's natural frequency [1/s²]."""
    damping_ratio: float = setting(
        1.0, "Damping Ratio", "Below 1 a joint overshoots, and above 1 it creeps",
        least=0, slider_most=3, called="muscle damping ratio",
    )  # fmt: skip
    sway: float = setting(
        0.0, "Sway", "How much the sense of balance wanders: 0 is sober and 1 is drunk",
        least=0, slider_most=1, called="muscle sway",
    )  # fmt: skip

    def __post_init__(self) -> None:
        check_settings(self)


@dataclass(frozen=True)
class Push:
    """A steady outside force on a body's centre of mass."""

    start_s: float
    body: str
    force_n: Vector
    """World axes."""
    duration_s: float
    outcome: Outcome | None = field(default=None, kw_only=True)
    """None leaves it to the shot."""

    def __post_init__(self) -> None:
        finite = all(map(math.isfinite, (self.start_s, self.duration_s, *self.force_n)))
        require(
            finite and self.start_s >= 0 and self.duration_s > 0,
            "A push has an impossible time or force; "
            "use finite numbers, a start from 0 s up and a duration above 0 s.",
        )


@dataclass(frozen=True)
class ContactOverride:
    """Replaces the inferred contact of one foot over a span of the clip."""

    foot: str
    """Either "foot.L" or "foot.R"."""
    start_s: float
    end_s: float
    planted: bool


@dataclass(frozen=True, kw_only=True)
class ShotSettings:
    """The settings that pass from the user into a character's `Shot`.

    One whose unit is "s" is typed in the timeline's seconds, and arrives in physical ones.
    """

    controller: str = setting(
        "tracker", "Controller", "What drives the joints", flag="controller",
        options={name: (kind.label, kind.description) for name, kind in CONTROLLERS.items()},
    )  # fmt: skip
    assist: float = setting(
        1.0, "Assist", "Ceiling of the outside force on the pelvis, in body weights; 0 is none",
        least=0, slider_most=2, flag="assist",
    )  # fmt: skip
    """Only a controller that `takes_assist` uses any."""
    effort: str = setting(
        "draft", "Effort", "How hard to try", options=EFFORTS, flag="effort", shared=True
    )
    seed: int = setting(
        0, "Seed", "Picks another performance of the same direction; 0 is the plain one",
        least=0, flag="seed", metavar="N", shared=True, called="the seed",
    )  # fmt: skip
    """It also picks among sways, gusts and the takes of final effort."""
    outcome: str = setting(
        "any", "Outcome", "How its hits and pushes end", options=OUTCOMES, flag="outcome"
    )
    fall_way: str = setting(
        "along", "Goes Down", "How it goes down, when the outcome is a fall",
        options=FALL_WAYS, flag="fall-way", called="way to go down",
    )  # fmt: skip
    intensity: float = setting(
        1.0, "Intensity", "How much it sells a hit: 0 underplays it, and 2 is theatrical",
        least=0, most=MOST_INTENSITY, flag="intensity",
    )  # fmt: skip
    resume: str = setting(
        "here", "Resume", "What to do after a stagger", flag="resume", called="way to resume",
        options={
            "here": ("From Here", "Go on from where a stagger ends"),
            "path": ("On Path", "Step back to the clip's path and timing"),
        },
    )  # fmt: skip
    fall: str = setting(
        "protect", "Fall", "What it does once its balance is lost",
        flag="fall", called="way to fall",
        options={
            "protect": ("Protect", "Reach out and guard the head"),
            "limp": ("Go Limp", "Drop with no muscles"),
        },
    )  # fmt: skip
    get_up: str = setting(
        "none", "Get Up", "How it gets up after a fall", flag="get-up", called="way to get up",
        options={
            "none": ("With a Clip", "Play one of its get-up clips, or stay down if it has none"),
            "auto": ("Automatic", "Rise by itself, unless one of its get-up clips fits"),
        },
    )  # fmt: skip
    lie_s: float = setting(
        0.5, "Lie (s)", "How long it lies still before it gets up",
        least=0, slider_most=5, unit="s", called="the time that it lies",
    )  # fmt: skip
    furnish: bool = setting(
        True, "Missing Furniture",
        "Infer the seats, steps and ledges that the clip rests on and the scene lacks",
        flag="furnish",
    )  # fmt: skip
    loop: bool = setting(False, "Loop", "Make the take end as it starts", flag="loop", shared=True)
    trim: bool = setting(
        False, "Trim to Reaction",
        "End once the last reaction is over, in the first pose, wherever it has got to",
        flag="trim", shared=True,
    )  # fmt: skip
    keep_closed: bool = setting(
        True, "Keep Cycles Closed",
        "A cycle that nothing disturbs ends as it starts, as its source does", shared=True,
    )  # fmt: skip
    in_place: bool = setting(
        True, "Keep in Place",
        "Bake a cycle that walks on the spot without the travel it was simulated with",
        flag="in-place",
    )  # fmt: skip
    """The travel stays if the ground ahead is uneven."""


@dataclass(frozen=True)
class Shot(ShotSettings):
    """Everything that decides a take: the same shot gives the same take."""

    ragdoll: RagdollSpec
    clip: Clip
    """The source's motion per body, from `BoneMap.to_bodies`."""
    _: KW_ONLY
    name: str = ""
    """The character's, for notices."""
    muscles: MuscleStyle = MuscleStyle()
    walk: Walk | None = None
    """What the "simbicon" controller does. None is the natural walk.
    A policy that steers takes its path or its heading, and nothing else."""
    policy: Policy | None = None
    """For the "learned" controller."""
    floor_m: float | None = None
    """Height of the floor; inferred when None."""
    contacts: tuple[ContactOverride, ...] = ()
    pushes: tuple[Push, ...] = ()
    hits: tuple[Hit, ...] = ()
    down_s: float | None = None
    """When it meets the ground, if `outcome` is a fall and that is chosen."""
    mark: Mark | None = None
    keys: Keys = field(default_factory=Keys)
    animated: tuple[str, ...] = ()
    """The `REGIONS` that keep the clip's own pose. With both legs, the pelvis is carried too."""
    pins: tuple[Pin, ...] = ()
    get_ups: tuple[Clip, ...] = ()
    """Per body, like `clip`. After a fall it plays the one that starts most as it lies."""
    live_s: float | None = None
    """For a shot that is played as live mode plays it: how long it lasts, if longer than its clip.
    A blow then gets one try unless it is directed, and keys may go on past the clip's end."""

    # The rest belongs to the whole scene, and is read from the first character alone.
    others: tuple[Shot, ...] = ()
    """More characters, whose clips have the same samples."""
    scenery: Scenery = field(default_factory=Scenery)
    gravity_m_s2: Vector = (0.0, 0.0, -GRAVITY_M_S2)
    span: Span | None = None
    settle: bool = False
    """Whether the take goes on past the clip's end until the reactions are over."""

    def __post_init__(self) -> None:
        check_settings(self)
        for i, push in enumerate(self.pushes):
            require_known("body to push", push.body, self.ragdoll.names, f"pushes[{i}].body")
        for i, hit in enumerate(self.hits):
            if hit.body is not None:
                require_known("body to hit", hit.body, self.ragdoll.names, f"hits[{i}].body")
        for i, contact in enumerate(self.contacts):
            require_known("foot", contact.foot, FEET, f"contacts[{i}].foot")
        for i, pin in enumerate(self.pins):
            require_known("body to pin", pin.body, self.ragdoll.names, f"pins[{i}].body")
        for i, region in enumerate(self.animated):
            require_known("region", region, REGIONS, f"animated[{i}]")
        require(self.clip.duration_s > 0, "The range is too short; use at least two frames.")
        for called, start_s in self.disturbances_s:
            require(
                start_s < max(self.clip.duration_s, self.live_s or 0.0),
                f"A {called} starts at {start_s:g} s, after the clip's "
                f"{self.clip.duration_s:.2f} s; start it earlier or bake a longer range.",
            )
        require(
            math.hypot(*self.gravity_m_s2) <= 10 * GRAVITY_M_S2,
            f"Gravity is {math.hypot(*self.gravity_m_s2):g} m/s²; use at most ten times Earth's.",
        )
        require(
            not self.is_carried or (self.assist > 0 and self.kind.takes_assist),
            "With both legs left animated only assist can carry the body; "
            "use the tracker with some assist, or simulate a leg.",
        )
        require(
            self.live_s is None or not (self.span or self.trim or self.effort == "final"),
            "A live shot is a draft of its whole clip; switch off Trim, the part to simulate and "
            "final effort.",
        )
        if not self.kind.plays_clip:
            self._require_walkable()
        if self.kind.runs_policy:
            self._require_policy()
        walk = self.walk if self.kind.steerable else None
        for name in ("speed_m_s", "heading_rad") if walk else ():
            keys = getattr(walk, name)
            require(
                keys is None or len(keys) in (1, len(self.clip.times_s)) or self.live_s is not None,
                "The walk's keys and the clip differ in length; give one, or one for each sample.",
                key=f"walk.{name}",
            )
        walkers = [each for each in self.characters if not each.kind.plays_clip]
        require(
            not any(self.span or each.loop or each.trim for each in walkers),
            "A SIMBICON walk starts from standing and has no clip to return to; "
            "switch off Loop, Trim and the part to simulate.",
        )
        require(
            not any(self.span or each.loop for each in self.characters if each.is_steered),
            "A steered take does not return to its clip; "
            "switch off Loop and the part to simulate, or remove the path and the heading.",
        )
        for other in self.others:
            require(
                other.clip.times_s.shape == self.clip.times_s.shape
                and math.isclose(other.clip.rate_hz, self.clip.rate_hz),
                "The characters' clips differ in rate or length; sample them on the same frames.",
            )

    def _require_walkable(self) -> None:
        require(
            is_humanoid(self.ragdoll.names),
            "SIMBICON walks on two legs, and this skeleton is no humanoid; use a humanoid rig, "
            "or choose its bones under Setup > Bone Map.",
        )
        require(
            not any(region.startswith("leg") for region in self.animated),
            "SIMBICON needs both legs; leave neither of them animated.",
        )

    def _require_policy(self) -> None:
        if self.policy is None:
            raise InputError("The learned controller has no policy; choose one, or train one.")
        self.policy.require_fit(self.ragdoll)
        require(
            self.policy.steers or not self.is_steered,
            "The policy was trained without a heading goal, so it cannot be steered; "
            "remove the path and the heading, or train it with one.",
        )

    @property
    def disturbances(self) -> list[Push | Hit]:
        """The pushes and the hits that have any force."""
        pushes = (push for push in self.pushes if any(push.force_n))
        return [*pushes, *(hit for hit in self.hits if hit.strength)]

    @property
    def homeward(self) -> bool:
        """Whether it steps back to its clip's path after a stagger."""
        return self.resume == "path" or self.loop

    @property
    def disturbances_s(self) -> list[tuple[str, float]]:
        """When each "push" and each "hit" starts."""
        pushes = [("push", push.start_s) for push in self.pushes]
        return pushes + [("hit", hit.start_s) for hit in self.hits]

    @property
    def longest_settling_s(self) -> float:
        rises = any(each.get_ups or each.get_up == "auto" for each in self.characters)
        return LONGEST_SETTLING_S + LONGEST_GET_UP_S * rises

    @property
    def has_joint_policy(self) -> bool:
        return self.kind.runs_policy and self.policy is not None and self.policy.method == "joints"

    @property
    def is_steered(self) -> bool:
        """Whether a policy is to leave its clip's course."""
        walk = self.walk if self.kind.steerable and self.kind.plays_clip else None
        return walk is not None and (walk.path_m is not None or walk.heading_rad is not None)

    @property
    def kind(self) -> ControllerKind:
        return CONTROLLERS[self.controller]

    @property
    def is_carried(self) -> bool:
        return {"leg.L", "leg.R"} <= set(self.animated)

    @property
    def characters(self) -> tuple[Shot, ...]:
        return (self, *self.others)


@dataclass(frozen=True)
class AssistUse:
    """The outside help that a take had, measured on every tick."""

    mean: Amount
    """Force, as a share of body weight."""
    peak: Amount
    mean_torque_nm: Amount
    peak_torque_nm: Amount


@dataclass(frozen=True)
class Trace:
    """What the physics did on each of a take's samples, in the take's own place."""

    com_m: Points
    """The centre of mass, shape (samples, 3)."""
    assist_n: Points
    """The assist's force on the pelvis, shape (samples, 3)."""
    contacts_m: Points
    """The points at which anything else presses on the body, shape (contacts, 3)."""
    contact_samples: Series
    """The sample on which each does, in rising order."""
    supporting: Shares
    """Whether each presses upward, and so belongs to the support polygon."""


@dataclass(frozen=True)
class Hazard:
    """Something in the scene that works against a character."""

    kind: str
    """"drop", "field", "slip", "jolt", "uneven" or "gravity", before a fall; or "unsupported"."""
    time_s: float
    amount: float = 0.0
    """A height [m], a force [N], a friction or an acceleration [m/s²], as suits the kind."""
    name: str = ""
    """Of the object."""


@dataclass(frozen=True)
class Liberty:
    """A change that was made to a hit or a push, to get its outcome."""

    kind: str
    """"weakened_hit", "held_up", "collapse" or "played_down"."""
    time_s: float
    """The blow's."""
    share: float = 1.0
    """What is left of its strength, or of its seed's and its intensity's effect."""


@dataclass(frozen=True)
class Take:
    """The simulated motion, on the samples and in the place of the shot's clip.

    One that settles has more samples than the clip, at the same rate.
    """

    clip: Clip
    """Per body, ready for `BoneMap.to_bones`."""
    assist: AssistUse
    pose_error_m: Amount
    """Mean distance of the joints from the source's, relative to the pelvis."""
    fell_at_s: float | None
    recovery_steps_s: tuple[float, ...]
    """When each step landed that the clip did not have, or had somewhere else."""
    floor_m: float
    planted: Annotated[Array, shaped(None, 2, least=0, most=1)]
    """Whether the clip has the left and the right foot on the floor, shape (samples, 2)."""
    travel_m_s: Vector
    """The speed at which an in-place cycle was simulated; zero for any other clip."""
    cpu_s: Amount
    """Processor time, summed over the workers."""
    others: tuple[Take, ...] = ()
    props: tuple[Motion, ...] = ()
    """On every sample. This and `others` are in the shot's order, and in the first take alone."""
    in_place: bool = True
    """Whether the travel was taken out again."""
    source_times_s: Series | None = None
    """Per sample, the time of the source that the body is playing, for the bones that are not
    simulated: it runs fast or slow in a stagger and stops in a fall. None if it is the sample's."""
    falls_s: tuple[float, ...] = ()
    """Every fall; the first is `fell_at_s`."""
    get_ups_s: tuple[float, ...] = ()
    """When each get-up began."""
    hits_s: tuple[float, ...] = ()
    """When each push and hit landed, and each collision that the character felt."""
    trace: Trace | None = None
    toes_rad: Annotated[Array, shaped(None, 2)] | None = None
    """The least that each foot's toes must lift from its sole's plane, shape (samples, 2)."""
    notices: tuple[str, ...] = ()
    """Whatever was asked for and could not be done, a sentence each."""
    closed_by_m: float | None = None
    """The furthest that a joint was moved to keep a cycle closed; None if none was."""
    hazards: tuple[Hazard, ...] = ()
    furniture: tuple[Furniture, ...] = ()
    """What was inferred for the clip to rest on."""
    forces: tuple[Push, ...] = ()
    """The shot's `disturbances` in order of time, each as the force that it came to."""
    liberties: tuple[Liberty, ...] = ()
