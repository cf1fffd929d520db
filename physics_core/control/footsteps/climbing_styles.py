"""How a step on stairs is timed and shaped, and how firmly it is balanced."""

from typing import NamedTuple


class Span(NamedTuple):
    start: float
    end: float


class Style(NamedTuple):
    """An adult's, for a step that goes up, down or along."""

    both_feet_s: float
    swing_s: float
    hips_m: float
    """Over the foot that bears, when the other lands; or, going down, over that one."""
    travel: Span
    rising: Span
    """The shares of the swing in which the foot goes along, and up or down."""
    hanging_rad: float
    landing_rad: float
    lean_rad: float
    ahead_m: float = 0.0
    """Of the sole's middle, where it means to press."""
    rising_early: float = 0.0
    """From -1 to 1: how much of the hips' rise or fall comes in the first half of the step."""


UP_A_STEP = Style(
    both_feet_s=0.131, swing_s=0.46, hips_m=0.893, travel=Span(0.26, 0.97),
    rising=Span(0.073, 0.42), hanging_rad=-0.38, landing_rad=0.05, lean_rad=0.21, ahead_m=0.03,
    rising_early=0.074,
)  # fmt: skip
DOWN_A_STEP = Style(
    both_feet_s=0.17, swing_s=0.5, hips_m=0.918, travel=Span(0.067, 0.83), rising=Span(0.34, 1.0),
    hanging_rad=-0.65, landing_rad=-0.28, lean_rad=0.055, ahead_m=0.055, rising_early=-0.48,
)  # fmt: skip
ALONG = Style(
    both_feet_s=0.03, swing_s=0.45, hips_m=0.875, travel=Span(0.0, 1.0), rising=Span(0.0, 1.0),
    hanging_rad=-0.55, landing_rad=0.06, lean_rad=0.0, ahead_m=0.012,
)  # fmt: skip


class ClimbGains(NamedTuple):
    capture: float = 4.0
    """Centre of pressure per error of the capture point."""
    ankles_ahead_m: float = 0.043
    ankles_aside_m: float = 0.018
    """Of that error, the foot that is to land leaves this much to the one that stands."""
    stepping: float = 1.1
    width_m: float = 0.21
    inward_m: float = 0.02
    """A fall toward the free foot is easy to catch, so it presses this much to that side."""
    ball_m: float = 0.097
    """A foot that is about to lift presses so far ahead of its middle."""
    droop: float = 2.13
    """A swinging foot is raised by so many times what its toes hang too low."""
    heed: float = 0.46
    """The weight of that foot's task."""
    spin: float = 0.63
    """The share of the limbs' angular momentum that counts toward the capture point."""
    arch_m: float = 0.061
    clearance_m: float = 0.031
    rising_per_s: float = 13.0
    lost_m: float = 0.25
    letting_go_m: float = 0.16
    """The last foot leaves a ledge when the body is so far past it. Any later, it would topple."""
    hurrying_per_m: float = 4.98
    waiting: float = 0.3
    slowest: float = 0.7
    fastest: float = 1.35
    """Paces."""


CLIMB = ClimbGains()
