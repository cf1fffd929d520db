"""Policies as .npz files: plain arrays and versioned JSON, never pickles."""

from pathlib import Path

from . import storage
from .errors import require
from .policy import Policy

DEMO_POLICY = Path(__file__).parents[1] / "presets" / "policies" / "demo_walk.npz"
"""For the mannequin of Add Demo Character."""


def load_policy(path: Path) -> Policy:
    require(path.is_file(), f'There is no policy "{path}"; check the path, or train one.')
    return storage.load(Policy, path, "copy it again from where it was made, or train it again")


def save_policy(policy: Policy, path: Path) -> None:
    storage.save(policy, path)
