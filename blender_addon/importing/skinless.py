"""Makes a skeleton of a glTF's keyed nodes. Blender imports only a skin's joints as bones."""

import json
from pathlib import Path
from urllib.parse import quote

from .glb import packed, unpacked


def with_skin(path: Path, folder: Path) -> Path:
    """A copy in this folder, in which all that is keyed, or hangs from what is, is a joint."""
    data = path.read_bytes()
    document, binary = unpacked(data) if data[:4] == b"glTF" else (json.loads(data), bytearray())
    nodes = document["nodes"]
    channels = (each for clip in document["animations"] for each in clip["channels"])
    keyed = {each["target"].get("node") for each in channels}
    pending = [at for at, node in enumerate(nodes) if at in keyed and "mesh" not in node]
    joints: set[int] = set()
    while pending:
        joints.add(joint := pending.pop())
        children = nodes[joint].get("children", ())
        pending += (at for at in children if at not in joints and "mesh" not in nodes[at])
    if joints:
        document["skins"] = [{"name": path.stem, "joints": sorted(joints)}]
    for each in (*document.get("buffers", ()), *document.get("images", ())):
        if not each.get("uri", "data:").startswith("data:"):
            each["uri"] = f"{quote(path.parent.as_posix())}/{each['uri']}"
    copy = folder / "skinned.glb"
    copy.write_bytes(packed(document, binary))
    return copy
