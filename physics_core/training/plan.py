"""What a training run is asked, and what it tells. This module needs no extra."""

import math
from dataclasses import dataclass
from pathlib import Path

from ..errors import require, require_known
from ..files.ownership import Results

CHECKPOINT_END, CURVE_END = "checkpoint.npz", "curve.png"
LIBRARIES = ("torch", "stable_baselines3", "gymnasium", "matplotlib", "mujoco")
"""What the `learn` extra installs, by the names that are imported."""
METHODS = ("auto", "joints", "tasks")


@dataclass(frozen=True)
class Plan:
    minutes: float = 30.0
    """Of wall time, for this run."""
    heading: bool = False
    """Whether it also learns to turn toward a goal, and so to follow a curve."""
    resume: bool = False
    """Whether to go on from the checkpoint beside the policy."""
    jobs: int = 0
    """Processes that simulate; 0 is one for each core."""
    seed: int = 0
    clip_name: str = ""
    """For the policy's record."""
    method: str = "auto"
    """One of `METHODS`."""

    def __post_init__(self) -> None:
        require(
            0 < self.minutes < math.inf,
            f"The time to train is {self.minutes:g} minutes; use a number above 0.",
        )
        require_known("method", self.method, METHODS)
        require(self.jobs >= 0, f"Jobs is {self.jobs}; use a whole number from 1 up.")
        require(self.seed >= 0, f"The seed is {self.seed}; use a whole number from 0 up.")


@dataclass(frozen=True)
class Status:
    """One point of the learning curve. Samples and seconds include the runs that it resumed."""

    stage: str
    """Either "imitation" or "reinforcement"."""
    share: float
    """Of this run's time."""
    samples: int
    seconds: float
    reward: float
    """The paper's, per step of the latest episodes, with their pushes and exploration."""
    stayed_up: float
    """The share of those episodes that ended without a fall."""
    vigour: float = 1.0
    """Their pushes and hills, as a share of the full size. It follows what the policy can take."""
    note: str = ""
    """Sentences on the choice of method, or on a trial in PyBullet."""

    def __str__(self) -> str:
        return (
            f"{self.share:4.0%}  {self.stage:13}  {self.samples:9,} samples  "
            f"{self.seconds / 60:5.1f} min  reward {self.reward:.3f}  up {self.stayed_up:4.0%}  "
            f"pushes {self.vigour:4.0%}"
        ) + (self.note and f"\n      {self.note}")


def training_files(policy: Path) -> Results:
    """The policy, its checkpoint and its curve, under that name or else a free one."""
    return Results(policy.with_suffix(""), (policy.suffix[1:], CHECKPOINT_END, CURVE_END))


def checkpoint_path(policy: Path) -> Path:
    return policy.with_name(f"{policy.stem}.{CHECKPOINT_END}")


def curve_path(policy: Path) -> Path:
    return policy.with_name(f"{policy.stem}.{CURVE_END}")
