"""Makes a hit pack in a Blender of its own, for the panel."""

import json
import os
import sys
from pathlib import Path
from typing import NoReturn

from ...physics_core.files.litter import using
from ...physics_core.processes.parent import parents_lines
from ..commands.arguments import parse
from ..commands.pack_flags import PackRequest
from ..host.console import FAILED, complain
from ..processes.children import Child, own_environment, serving_with_blender, tell
from . import commands
from .tasks import failure


def start_pack(arguments: list[str]) -> Child:
    """Takes what follows `poise pack`. The child's last words say how it went."""
    parse(["pack", *arguments])  # Refuses bad ones at once.
    command = serving_with_blender("blender_addon.batching.pack_child")
    child = Child(command, own_environment(with_search_path=True))
    tell(child.process, json.dumps(arguments))
    return child


def serve(folder: str) -> NoReturn:
    status = FAILED
    try:
        with using(Path(folder)):
            request = parse(["pack", *json.loads(parents_lines().readline())])
            assert isinstance(request, PackRequest)
            status = commands.pack(request)
    except Exception as fault:
        outcome = failure(fault)
        status = complain(outcome.text, outcome.status)
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)  # The bpy module can hang or crash in a normal exit.
