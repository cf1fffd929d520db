"""The table of controllers. The rest of Poise asks what one can do, and never which it is."""

from dataclasses import dataclass

from .errors import require_known


@dataclass(frozen=True, kw_only=True)
class ControllerKind:
    """What a controller can do. `staging.factories` builds the controller itself."""

    label: str
    description: str
    has_muscles: bool = True
    plays_clip: bool = True
    """If not, it walks from a stand, as `Shot.walk` asks."""
    balances: bool = False
    """Whether it keeps the character up, and so knows when that has fallen."""
    takes_assist: bool = False
    searchable: bool = False
    """Whether final effort can improve on its draft."""
    runs_policy: bool = False
    steerable: bool = False
    """Whether it heeds a path or a heading."""
    humanoids_only: str = ""
    """The reason, if it cannot drive a creature."""

    @property
    def tracks(self) -> bool:
        """Whether it balances along the clip."""
        return self.plays_clip and self.balances

    @property
    def copies_clip(self) -> bool:
        """Whether its joints aim for the clip's own angles, so that straying is a fault."""
        return self.has_muscles and self.plays_clip and not self.runs_policy


CONTROLLERS = {
    "tracker": ControllerKind(
        label="Tracker",
        description="Follow the clip and keep balance",
        balances=True,
        takes_assist=True,
        searchable=True,
    ),
    "pd": ControllerKind(
        label="Muscles Only", description="Follow the clip with no balance and no assist"
    ),
    "passive": ControllerKind(
        label="Limp", description="A ragdoll with no muscles", has_muscles=False
    ),
    "simbicon": ControllerKind(
        label="SIMBICON",
        description="Walk or run with no clip, and never any assist",
        plays_clip=False,
        balances=True,
        steerable=True,
        humanoids_only="SIMBICON walks on two legs",
    ),
    "learned": ControllerKind(
        label="Learned",
        description="Follow the clip with a trained policy, and never any assist",
        balances=True,
        runs_policy=True,
        steerable=True,
        humanoids_only="A policy needs two legs",
    ),
}


def kind_of(controller: str) -> ControllerKind:
    require_known("controller", controller, CONTROLLERS)
    return CONTROLLERS[controller]
