"""Names what a character starts inside. `RunningOverlaps` eases them apart."""

from __future__ import annotations

from contextlib import closing

from ..rollout.substepping import RunningStage
from ..staging.stage import Moment, Stage

_NOTICED_M = 0.015
"""For an adult. A sole's pads may start a little inside their ground."""


def overlap_notices(stage: Stage, first: Moment, who: int) -> tuple[str, ...]:
    if not (stage.setting.fixtures or stage.setting.solids or stage.parts[1:]):
        return ()
    with closing(RunningStage(stage, first, 0.0, ((),) * len(stage.parts))) as running:
        running.pins.switch(0, 0.0, running.states)  # A hand may overlap what it holds.
        depths_m = running.overlaps_m(who)
    return tuple(
        f"The character starts {100 * depth_m:.0f} cm inside {_called(name)}, so they are eased "
        "apart; for a clean start, move one of them."
        for name, depth_m in depths_m.items()
        if depth_m > _NOTICED_M * stage.parts[who].model.size
    )


def _called(name: str) -> str:
    return f'"{name}"' if name else "another character"
