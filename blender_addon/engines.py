"""What each game engine's own manual asks of an animation file."""

import re
from typing import NamedTuple


class Engine(NamedTuple):
    label: str
    format: str
    fbx_metres_per_unit: float = 0.01
    """FBX's own is the centimetre."""
    needs_root: bool = False
    """Whether the top bone must be a root at the origin, and not the hips."""
    forbidden: str = r"(?!)"
    """A pattern for what the name of a clip may not have."""
    loop_suffix: str = ""

    def clip_name(self, name: str, loops: bool) -> str:
        return re.sub(self.forbidden, "_", name) + self.loop_suffix * loops


ANY_ENGINE = Engine("Any", "")
ENGINES = {
    "unreal": Engine("Unreal", "fbx", needs_root=True, forbidden=r"[^\w-]"),
    "unity": Engine("Unity", "fbx", fbx_metres_per_unit=1.0, forbidden=r'[./\\:*?"<>|]'),
    "godot": Engine("Godot", "glb", forbidden=r"[/:,\[]", loop_suffix="-loop"),
}
