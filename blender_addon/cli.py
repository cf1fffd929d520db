"""The `poise` command. Worker processes import this module, so it loads nothing heavy."""

import io
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from .host.console import BAD_INPUT, BAKED, FAILED, ONE_THREAD, complain, say


def run(command: Callable[[Sequence[str]], int] | None = None) -> NoReturn:
    """The console script. It exits with the status of `command`, which by default is `main`."""
    os.environ.update(ONE_THREAD)
    status = FAILED
    try:
        from .processes.janitor import temporary_files_removed

        with temporary_files_removed():
            status = (command or main)(sys.argv[1:])
        sys.stdout.flush()
    except OSError as fault:  # There is no temporary folder, or it is full.
        status = complain(str(fault), FAILED)
    except Exception:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(status)  # The bpy module can hang or crash in a normal exit.


def main(argv: Sequence[str]) -> int:
    """Runs one command and returns its exit status."""
    from ..physics_core.errors import InputError
    from .commands.arguments import BatchRequest, ExamplesRequest, TrainRequest, parse
    from .commands.pack_flags import PackRequest

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Its encoding may lack a name that is printed.
            stream.reconfigure(errors="backslashreplace")
    try:
        request = parse(argv)
        if isinstance(request, ExamplesRequest):
            return _write_examples(request.out)
        if isinstance(request, TrainRequest):
            from .commands.train import train

            return train(request, argv[1:])
        from .batching import commands

        if isinstance(request, PackRequest):
            return commands.pack(request)
        if isinstance(request, BatchRequest):
            return commands.batch(request)
        return commands.bake(request, argv[1:])
    except SystemExit:  # after --help
        return BAKED
    except InputError as fault:
        return complain(str(fault), BAD_INPUT)
    except OSError as fault:
        return complain(str(fault), FAILED)
    except KeyboardInterrupt:
        return complain("Interrupted.", FAILED)


def _write_examples(folder: Path) -> int:
    from .samples.examples import EXAMPLES, write_example

    for name in EXAMPLES:
        say(f"wrote {write_example(name, folder)}")
    return BAKED
