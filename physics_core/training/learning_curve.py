"""Plots a learning curve."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..files.atomic import replacing
from ..maths import signals
from .plan import Status

_LINES = {
    "reward": "Reward per step",
    "stayed_up": "Episodes without a fall",
    "vigour": "Size of the pushes",
}
_SMOOTHED_OVER = 50
"""The thick line's width of smoothing is this many to the whole curve."""


def plot(curve: Sequence[Status], path: Path) -> None:
    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    thousands = np.array([status.samples for status in curve]) / 1000
    for name, label in _LINES.items():
        values = np.array([getattr(status, name) for status in curve])
        (line,) = axes.plot(thousands, values, linewidth=0.6, alpha=0.35)
        if len(values) > _SMOOTHED_OVER:
            values = signals.smooth(values, len(values) / _SMOOTHED_OVER, keep_slope=False)
        axes.plot(thousands, values, color=line.get_color(), label=label)
    if imitated := [status.samples for status in curve if status.stage == "imitation"]:
        axes.axvspan(0, imitated[-1] / 1000, color="0.92", label="Imitating the tracker")
    axes.set(xlim=(0, None), ylim=(0, 1.02), xlabel="Thousands of samples")
    axes.set_title(f"{curve[-1].seconds / 60:.1f} minutes, with pushes and exploration")
    axes.legend(loc="lower right")
    with replacing(path) as partial:
        figure.savefig(partial, dpi=110)
