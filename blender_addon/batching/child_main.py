"""The loop of a baker's child process."""

import io
import json
import os
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from pathlib import Path
from typing import NoReturn

from ...physics_core.files.atomic import replacing
from ...physics_core.files.litter import using
from ...physics_core.processes.parent import parents_lines
from ..commands.arguments import parse_bake
from ..commands.bake_file import bake_file
from ..host.console import BAKED
from ..processes.janitor import partial_files, sweep
from .digest import digest
from .tasks import OUTCOME_FILE, TASK_FILE, Outcome, Task, failure


def serve(folder: str) -> NoReturn:
    """Bakes the folder's task for each line from its parent."""
    task_file, status = Path(folder, TASK_FILE), 1
    try:
        with using(Path(folder)):
            for _ in parents_lines():
                task = Task(**json.loads(task_file.read_bytes()))
                task_file.unlink()
                outcome = _bake(task)
                with replacing(Path(folder, OUTCOME_FILE)) as partial:
                    partial.write_text(json.dumps(asdict(outcome)), encoding="utf-8")
        status = 0
    finally:
        os._exit(status)  # The bpy module can hang or crash in a normal exit.


def _bake(task: Task) -> Outcome:
    sweep(partial_files(Path(task.out_stem)))  # From a run that lost even its janitor.
    try:
        request, clip = replace(parse_bake(task.arguments), jobs=task.jobs), Path(task.clip)
        with redirect_stdout(io.StringIO()) as printed:
            baked = bake_file(clip, Path(task.out_stem), request, lambda share: None)
        outcome = Outcome(BAKED, printed.getvalue().rstrip())
        return digest(outcome, clip, baked) if task.summarised else outcome
    except Exception as fault:
        return failure(fault)
