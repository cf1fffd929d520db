"""Bakes tasks on a Dask cluster whose workers see the clips and the results at the same paths.

Each of a worker's threads drives a `Baker`, as the local pool does. So the takes are the same, and
a clip that crashes Blender does not take the worker with it.
"""

import logging
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any

from ...physics_core.errors import InputError, require
from ..host.console import FAILED, say
from ..processes.children import blender_program
from .child_handle import POLL_S, Baker
from .tasks import Outcome, Task

_CONNECT_S = 10.0
_idle: list[Baker] = []
"""On a worker, the processes that wait for another task. Its pop and append are atomic."""


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A Dask client."""
    require(
        not blender_program(),
        "--scheduler needs threads, which an extension may not start; "
        'use the poise command from pip install "poise[farm]".',
    )
    try:
        import dask.config
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler needs Dask; install Poise with its extra, as "poise[farm]".'
        ) from None
    require(bool(address.strip()), "--scheduler is empty; give an address like tcp://HOST:8786.")
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # Each fault gets one sentence.
    own_limit = dask.config.get("distributed.comm.timeouts.connect")
    try:
        timeout = _CONNECT_S if own_limit == "30s" else own_limit  # 30 s is Dask's default.
        client = Client(address, timeout=timeout, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as fault:
        raise InputError(
            f'No Dask scheduler answers at "{address}" ({_brief(fault)}); '
            "check the address, and that `dask scheduler` runs there."
        ) from None
    try:
        if not client.nthreads():
            say("The cluster has no workers yet; waiting for one.")
        yield client
    finally:
        with suppress(Exception):  # Lost workers have no processes left to end.
            if client.status == "running":
                client.run(_dismiss, on_error="ignore")
        client.close()


def bake_on(client: Any, tasks: Iterable[Task]) -> Generator[tuple[Task, Outcome], None, None]:
    """Yields each task as it ends. Dask gives the task of a lost worker to another."""
    from distributed import KilledWorker, as_completed

    waiting = {client.submit(_bake, asdict(task), pure=False): task for task in tasks}
    for future in as_completed(list(waiting), loop=client.loop):
        try:
            outcome = Outcome(**future.result())
        except KilledWorker:
            outcome = Outcome(
                FAILED,
                "Each worker that tried it died; see their logs, and if a machine ran out of "
                "memory, lower its --nthreads, since Dask's limit does not count the bakes.",
            )
        except Exception as fault:
            if future.cancelled() or client.status != "running":
                raise OSError(
                    "The scheduler was lost or cancelled the batch; run it again to resume."
                ) from fault
            outcome = Outcome(
                FAILED,
                f"The cluster could not run it ({_brief(fault)}); "
                "install the same Poise on the scheduler and on every worker.",
            )
        yield waiting.pop(future), outcome
        future.release()


def _bake(fields: dict[str, Any]) -> dict[str, Any]:
    """Runs on a worker."""
    try:
        baker = _idle.pop()
    except IndexError:
        baker = Baker()
    try:
        baker.start(Task(**fields))
        while (outcome := baker.poll()) is None:
            time.sleep(POLL_S)
    except BaseException:
        baker.close()
        raise
    _idle.append(baker)
    return asdict(outcome)


def _dismiss() -> None:
    with suppress(IndexError):
        while True:
            _idle.pop().close()


def _brief(fault: Exception) -> str:
    return " ".join(str(fault).split())[:160].rstrip(".") or type(fault).__name__
