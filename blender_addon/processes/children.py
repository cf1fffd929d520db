"""A child process, and what it is started with. It is followed by polling, without a thread."""

import os
import signal
import subprocess
import sys
import tempfile
import weakref
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from ...physics_core.errors import InputError
from ...physics_core.files.litter import temporary_folder
from ...physics_core.processes.parent import LIBRARIES, REFUSAL_FILE
from ..host.console import ONE_THREAD

_LAUNCHER = Path(__file__).absolute().with_name("launcher.py")
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_PASSED_ON = ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "PYTHONUSERBASE", "PYTHONUTF8")
"""Python's variables that a child takes if this process took them."""


class StartError(OSError):
    """The program could not be run."""


class Child:
    """A process with a log, and a folder for its messages and temporary files.

    The folder is the command's last argument. `close` ends the process, with its children, and
    deletes the folder; so does Blender's end. `physics_core.processes.parent` is the other side.
    """

    may_finish = False
    """Whether `close` lets a running one finish and tidy up by itself."""

    def __init__(self, command: list[str], environment: dict[str, str], cwd: str = "") -> None:
        with ExitStack() as stack:
            # Not in the folder, which on Windows an orphan could then not delete.
            self._log = stack.enter_context(tempfile.TemporaryFile(prefix="poise-"))
            self.folder = folder = stack.enter_context(temporary_folder())
            environment = environment | temporary_files_in(folder)
            # Windows would not let the user's folder be moved while a child works in it.
            cwd = cwd or str(folder.parent)
            try:
                self.process = start([*command, str(folder)], environment, self._log, cwd)
            except OSError as fault:
                raise StartError(fault.errno, fault.strerror, command[0]) from None
            stack.callback(_let_go, self.process, self.may_finish)
            self._close = weakref.finalize(self, stack.pop_all().close)

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    @property
    def log(self) -> str:
        """All that it printed. Read it only once it has ended."""
        self._log.seek(0)
        return self._log.read().decode("utf-8", "replace")

    @property
    def last_words(self) -> str:
        return self.log.strip().rpartition("\n")[2].strip(" .")[:200]

    @property
    def ending(self) -> str:
        """Its exit status, as a message gives it."""
        status = self.process.wait()
        with suppress(ValueError):
            if status < 0:
                return signal.Signals(-status).name
        return f"status {status:#x}" if status > 255 else f"status {status}"

    def raise_any_refusal(self) -> None:
        if (refusal := self.folder / REFUSAL_FILE).exists():
            raise InputError(refusal.read_text(encoding="utf-8"))

    def close(self) -> None:
        self._close()


def serving(module: str, *arguments: str, python: str | Path = "") -> list[str]:
    """The command that calls `serve` in this module of Poise, by default with this Python."""
    return [str(python or sys.executable), str(_LAUNCHER), module, *arguments]


def blender_program() -> str:
    """Empty unless this runs inside the Blender application."""
    return str(sys.modules["bpy"].app.binary_path) if "bpy" in sys.modules else ""


def serving_with_blender(module: str) -> list[str]:
    """The same in a process like this one: Blender, or Python with the bpy module."""
    if not (program := blender_program()):
        return serving(module)
    command = [program, "--background", "--python-exit-code", "1"]
    if sys.modules["bpy"].app.factory_startup:
        command.append("--factory-startup")
    package = __name__.rsplit(".", 3)[0]  # In Blender it is bl_ext.REPOSITORY.poise.
    command += ["--addons", package] if "--addons" in sys.argv else []
    name = f"{package}.{module}"
    script = f"import importlib, sys; importlib.import_module({name!r}).serve(sys.argv[-1])"
    return [*command, "--python-expr", script, "--"]


def start(
    command: list[str], environment: dict[str, str], log: IO[bytes] | int, cwd: str | None = None
) -> subprocess.Popen[bytes]:
    """Starts it as the leader of a group, out of reach of a Ctrl-C that is meant for this one."""
    return subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        cwd=cwd,
        env=environment | {"PYTHONSAFEPATH": "1"},  # Or the launcher's neighbours hide modules.
        process_group=0,
        creationflags=_NO_WINDOW,
    )


def tell(process: subprocess.Popen[bytes], line: str = "") -> None:
    assert process.stdin
    with suppress(OSError):  # If it has died, whoever waits for its answer is told.
        process.stdin.write(f"{line}\n".encode())


def kill_with_children(pid: int) -> None:
    with suppress(OSError):  # It may have ended meanwhile.
        if sys.platform == "win32":
            command = ["taskkill", "/T", "/F", "/PID", str(pid)]
            with suppress(OSError):  # The system may forbid it, and then only the children stay.
                subprocess.run(command, check=False, capture_output=True, creationflags=_NO_WINDOW)
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def plain_environment() -> dict[str, str]:
    """For any Python. Blender ignores Python's variables, so stray ones may be set for years."""
    passed_on = () if sys.flags.ignore_environment else _PASSED_ON
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PYTHON") or name in passed_on
    }
    return kept | ONE_THREAD


def own_environment(with_search_path: bool = False) -> dict[str, str]:
    """For this same Python, which then finds the wheels that Blender installed for Poise.

    `with_search_path` passes on PYTHONPATH, if this process took it, for libraries beyond those.
    """
    environment = plain_environment()
    passes_on = with_search_path and not sys.flags.ignore_environment
    search = [os.environ.get("PYTHONPATH") if passes_on else "", *map(_folder_holding, LIBRARIES)]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, dict.fromkeys(search)))
    home = os.environ.get("PYTHONHOME", "")
    if Path(home.split(os.pathsep)[0]) == Path(sys.base_prefix):  # It does live there.
        environment["PYTHONHOME"] = home
    if sys.flags.no_user_site:
        environment["PYTHONNOUSERSITE"] = "1"
    return environment


def temporary_files_in(folder: Path) -> dict[str, str]:
    """The variables that send a process's temporary files, and Blender's, to this folder."""
    return dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))


def _let_go(process: subprocess.Popen[bytes], may_finish: bool) -> None:
    status = process.poll()
    if status is None and not may_finish:
        kill_with_children(process.pid)
        process.wait()
    elif status and sys.platform != "win32":  # The group still holds the children of a crashed one.
        kill_with_children(process.pid)
    assert process.stdin
    process.stdin.close()


def _folder_holding(module: str) -> str:
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        return ""
    return str(Path(spec.origin).parents[1 if spec.submodule_search_locations else 0])
