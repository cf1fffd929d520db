"""The `poise` command. Worker processes import this module, so it loads nothing heavy."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

BAKED, FAILED, BAD_INPUT = 0, 1, 2
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""The matrices are so small that threads only slow them. It must be set before NumPy loads."""


def run() -> NoReturn:
    """The console script."""
    os.environ.update(ONE_THREAD)
    status = FAILED
    try:
        status = main(sys.argv[1:])
        sys.stdout.flush()
    except Exception:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(status)  # The bpy module can hang or crash in a normal exit.


def main(argv: Sequence[str]) -> int:
    """Runs one command and returns its exit status."""
    from ..physics_core.errors import InputError
    from .arguments import ExamplesRequest, parse

    try:
        request = parse(argv)
        if isinstance(request, ExamplesRequest):
            return _write_examples(request.out)
        from .batch import bake_file, plan

        outputs = plan(request)
    except SystemExit:  # after --help
        return BAKED
    except InputError as fault:
        return _complain(str(fault), BAD_INPUT)

    statuses = set()
    for path, out_stem in outputs:
        try:
            bake_file(path, out_stem, request)
        except InputError as fault:
            where = "" if path.name in str(fault) else f"{path.name}: "
            statuses.add(_complain(f"{where}{fault}", BAD_INPUT))
        except KeyboardInterrupt:
            return _complain("Interrupted.", FAILED)
        except OSError as fault:
            statuses.add(_complain(f"{path.name}: {fault}", FAILED))
        except Exception:  # One input's failure must not lose the others.
            statuses.add(_complain(f"{path.name}: {traceback.format_exc().strip()}", FAILED))
    return min(statuses, default=BAKED)


def _write_examples(folder: Path) -> int:
    from .examples import EXAMPLES, write_example

    try:
        for name in EXAMPLES:
            print(f"wrote {write_example(name, folder)}", flush=True)
    except OSError as fault:
        return _complain(str(fault), FAILED)
    return BAKED


def _complain(sentence: str, status: int) -> int:
    print(f"poise: {sentence}", file=sys.stderr, flush=True)
    return status
