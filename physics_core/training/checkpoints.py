"""All that resuming needs, as plain arrays. Stable-Baselines3's own files hold pickles."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import torch

from .. import storage
from ..errors import require
from ..maths.rotations import Array
from ..policy import Policy
from .plan import Status

_REMEDY = "train again without resuming"


@dataclass(frozen=True)
class Checkpoint:
    policy: Policy
    parameters: dict[str, Array]
    """The actor's and the critic's."""
    curve: tuple[Status, ...]

    @classmethod
    def of(cls, network: torch.nn.Module, policy: Policy, curve: list[Status]) -> Checkpoint:
        tensors = network.state_dict()
        return cls(
            policy, {name: tensors[name].numpy(force=True) for name in tensors}, tuple(curve)
        )

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        require(path.is_file(), f'There is no checkpoint "{path}" to resume from; {_REMEDY}.')
        return storage.load(cls, path, _REMEDY)

    def restore(self, network: torch.nn.Module) -> None:
        shapes = {name: each.shape for name, each in network.state_dict().items()}
        require(
            shapes == {name: each.shape for name, each in self.parameters.items()},
            f"The checkpoint holds another kind of network; {_REMEDY}.",
        )
        network.load_state_dict(
            {name: torch.tensor(each) for name, each in self.parameters.items()}
        )
