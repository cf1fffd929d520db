"""A pool of processes that each keep an object, such as an environment, from call to call."""

import multiprocessing
import pickle
import signal
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from ..errors import InputError

SPAWN = multiprocessing.get_context("spawn")


class ProcessPool(ThreadPoolExecutor):
    """Calls `function(kept, *arguments)` in a free process, whose `kept` is `make(*shared)`.

    `shared` is for shared memory. A call raises its `InputError`, or `ChildProcessError` if its
    process fails. A thread waits on each pipe, because `ProcessPoolExecutor` takes only 61 on
    Windows, can hang if one is killed as it answers, and leaves orphans if its owner is killed.
    """

    def __init__(self, make: Callable[..., Any], jobs: int, *shared: Any) -> None:
        super().__init__(jobs)
        # As a plain argument, `make` would keep this process waiting until that one has loaded.
        self._recipe = SPAWN.RawArray("c", pickle.dumps(make)), shared
        self._jobs, self._processes, self._free = jobs, list[Any](), SimpleQueue[Any]()

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        if len(self._processes) < self._jobs:
            pipe, far_end = SPAWN.Pipe()
            with far_end:
                process = SPAWN.Process(target=_serve, args=(far_end, *self._recipe), daemon=True)
                process.start()
            self._processes.append(process)
            self._free.put(pipe)
        return super().submit(self._call, function, arguments)

    def close(self) -> None:
        """Ends the processes at once, with any call that is under way."""
        for process in self._processes:
            process.kill()
            process.join()
        self.shutdown(cancel_futures=True)

    def _call(self, *call: Any) -> Any:
        pipe = self._free.get()
        try:
            pipe.send(call)
            answer = pipe.recv()
        except (EOFError, OSError) as fault:
            raise ChildProcessError("One of its processes crashed or was killed.") from fault
        finally:
            self._free.put(pipe)
        if isinstance(answer, InputError):
            raise answer
        return answer


def _serve(pipe: Any, make: Any, shared: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when to stop.
    kept = pickle.loads(make.raw)(*shared)
    with suppress(EOFError, ConnectionError):  # The parent has ended.
        while True:
            function, arguments = pipe.recv()
            try:
                pipe.send(function(kept, *arguments))
            except InputError as refusal:
                pipe.send(refusal)
