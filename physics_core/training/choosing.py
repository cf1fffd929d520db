"""Chooses between a policy for every joint and one for the tracker's tasks."""

from ..errors import require
from ..policy import Policy
from ..simulation import simulate
from ..staging.stage import Stage
from .plan import Plan

_LOOSE_M = 0.03
"""A policy for every joint follows its clip about this closely at best."""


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
    has_fallen = take.fell_at_s is not None
    reason = (
        f"the tracker falls after {take.fell_at_s:.1f} s"
        if has_fallen
        else f"the tracker keeps {1e3 * take.pose_error_m:.0f} mm from the clip"
    )
    if has_fallen or take.pose_error_m > _LOOSE_M * stage.model.size:
        return "joints", f"It trains every joint, because {reason}."
    return "tasks", f"It trains the tracker's tasks, because {reason}."
