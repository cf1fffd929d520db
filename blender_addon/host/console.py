"""The command's exit statuses and its printing. It needs only the standard library."""

import sys
from typing import TextIO

BAKED, FAILED, BAD_INPUT = 0, 1, 2
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""The matrices are so small that threads only slow them. It must be set before NumPy loads."""


def complain(sentence: str, status: int) -> int:
    say(f"poise: {sentence}", sys.stderr)
    return status


def say(text: str, stream: TextIO | None = None) -> None:
    print(text, file=stream, flush=True)
