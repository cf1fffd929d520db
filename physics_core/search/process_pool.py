"""Processes that have a stage of their own, and share out a list of tasks with this one."""

from __future__ import annotations

import copyreg
import io
import multiprocessing
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from ..control.common.part import Part
from ..dynamics.rigid_body import Model
from ..staging.stage import Stage

_GONE = (EOFError, OSError)


class Tickets:
    """Numbers from 0 up, each of which goes to whichever process asks first.

    Rarely, two get the same, which only repeats a task. With a lock, a process that was killed as
    it held it would stop all the others for good.
    """

    def __init__(self) -> None:
        self._next = multiprocessing.get_context("spawn").RawValue("i", 0)

    def reset(self) -> None:
        self._next.value = 0

    def below(self, count: int) -> Iterator[int]:
        while (ticket := self._next.value) < count:
            self._next.value = ticket + 1
            yield ticket


class Helper:
    """An object in another process, made by `kind(stage, tickets)`, whose methods can be called.

    One that fails answers None from then on, so its caller must be able to do without it.
    """

    def __init__(self, stage: Stage, kind: Callable[..., Any], tickets: Tickets) -> None:
        self.cpu_s = 0.0
        self._stage, self._started = stage, False
        context, packed = multiprocessing.get_context("spawn"), pickle.dumps(stage.shot)
        # As a plain argument, the shot would keep this process waiting until that one has loaded.
        self._shot = context.RawArray("c", packed)
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(far_end, self._shot, kind, tickets), daemon=True
        )
        self._process.start()
        far_end.close()

    @property
    def is_ready(self) -> bool:
        with suppress(*_GONE):
            if not self._started and self._pipe.poll():
                self._started = bool(self.answer())
        return self._started

    def ask(self, method: str, *arguments: Any) -> None:
        with suppress(*_GONE):
            self._pipe.send_bytes(_packed((method, arguments), self._stage))

    def answer(self) -> Any:
        try:
            result, self.cpu_s = _unpacked(self._pipe.recv_bytes(), self._stage)
        except _GONE:
            self._started = False
            return None
        return result

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(pipe: Any, shot: Any, kind: Callable[..., Any], tickets: Tickets) -> None:
    stage = Stage.of(pickle.loads(shot.raw))
    served, result = kind(stage, tickets), True
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):  # The caller has ended.
        while True:
            pipe.send_bytes(_packed((result, time.process_time()), stage))
            method, arguments = _unpacked(pipe.recv_bytes(), stage)
            result = getattr(served, method)(*arguments)


def _packed(value: Any, stage: Stage) -> bytes:
    """Both ends have the same stage, so its parts and models go by name."""
    models, file = [part.model for part in stage.parts], io.BytesIO()
    packer = pickle.Pickler(file)

    def by_name(part: Part) -> tuple[Any, ...]:
        return _part, (stage, part.character, part.get_up)

    packer.dispatch_table = copyreg.dispatch_table | {
        **dict.fromkeys((Part, *map(type, stage.parts)), by_name),
        Model: lambda model: (_model, (stage, models.index(model))),
        Stage: lambda _: (_own_stage, ()),
    }
    packer.dump(value)
    return file.getvalue()


def _unpacked(packed: bytes, stage: Stage) -> Any:
    class Unpacker(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            return (lambda: stage) if found is _own_stage else found

    return Unpacker(io.BytesIO(packed)).load()


def _own_stage() -> Stage:
    raise AssertionError("This only names the stage, which `_unpacked` supplies.")


def _part(stage: Stage, character: int, get_up: int | None) -> Part:
    part = stage.parts[character]
    return part if get_up is None else part.getting_up(get_up)


def _model(stage: Stage, character: int) -> Model:
    return stage.parts[character].model
