"""Chooses between a policy for every joint and one for the tracker's tasks."""

from ..errors import require
from ..policy import Policy
from ..simulation import simulate
from ..staging.stage import Stage
from .plan import Plan

_LOOSE_M = 0.03
"""No policy for every joint follows its clip more closely than this."""


def choose_method(stage: Stage, plan: Plan, resumed: Policy | None) -> tuple[str, str]:
    """The method, and a sentence with the reason if the user left it open."""
    method = resumed.method if resumed else plan.method
    require(
        plan.method in ("auto", method),
        f'The checkpoint has the method "{method}"; use that, or train without resuming.',
    )
    if method != "auto":
        return method, ""
    take = simulate(stage.shot)
    if take.fell_at_s is not None:
        return (
            "joints",
            f"It trains every joint, because the tracker falls after {take.fell_at_s:.1f} s.",
        )
    method, what = (
        ("joints", "every joint")
        if take.pose_error_m > _LOOSE_M * stage.model.size
        else ("tasks", "the tracker's tasks")
    )
    return (
        method,
        f"It trains {what}, because the tracker keeps {1e3 * take.pose_error_m:.0f} mm from the clip.",
    )
