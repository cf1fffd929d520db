"""Chooses between a policy for every joint and one for the tracker's tasks."""

from ..errors import require
from ..policy import Policy
from ..rollout.loop import first_moment, roll_out
from ..staging.stage import Stage
from .plan import Plan


def choose_method(stage: Stage, plan: Plan, resumed: Policy | None) -> tuple[str, str]:
    """The method, and a sentence with the reason if the user left it open."""
    method = resumed.method if resumed else plan.method
    require(
        plan.method in ("auto", method),
        f'The checkpoint has the method "{method}"; use that, or train without resuming.',
    )
    if method != "auto":
        return method, ""
    start, last_tick = first_moment(stage), stage.reference.last_tick
    last = roll_out(stage, start, last_tick, ((),), lambda now: not now.actors[0].fallen)[-1]
    if (fell_at_s := last.actors[0].fell_at_s) is None:
        return "tasks", "It trains the tracker's tasks, because the tracker can perform the clip."
    return "joints", f"It trains every joint, because the tracker falls after {fell_at_s:.1f} s."
