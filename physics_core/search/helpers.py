"""Processes that have a stage of their own, and share out a list of tasks with this one."""

import copyreg
import io
import pickle
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ..control.common.part import Part
from ..dynamics.rigid_body import Model
from ..errors import InputError
from ..processes.pool import SPAWN, ProcessPool
from ..shot import Shot
from ..skeleton import Clip
from ..staging.stage import Stage


class Tickets:
    """Numbers from 0 up, each of which goes to whichever process asks first.

    Rarely, two get the same, which only repeats a task. With a lock, a process that was killed as
    it held it would stop all the others for good.
    """

    def __init__(self) -> None:
        self._next = SPAWN.RawValue("i", 0)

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
        self._stage, self.cpu_s = stage, 0.0
        self._pool = ProcessPool(partial(_staged, stage.shot, kind), 1, tickets)
        self._asked = self._pool.submit(bool)  # Any call comes back once it has loaded.

    @property
    def is_ready(self) -> bool:
        return self._asked.done()

    def ask(self, method: str, *arguments: Any) -> None:
        self._asked = self._pool.submit(_call, method, _packed(arguments, self._stage))

    def answer(self) -> Any:
        try:
            packed, self.cpu_s = self._asked.result()
        except (ChildProcessError, InputError):
            return None
        return _unpacked(packed, self._stage)

    def close(self) -> None:
        self._pool.close()


def _staged(shot: Shot, kind: Callable[..., Any], tickets: Tickets) -> tuple[Stage, Any]:
    stage = Stage.of(shot)
    return stage, kind(stage, tickets)


def _call(kept: tuple[Stage, Any], method: str, arguments: bytes) -> tuple[bytes, float]:
    stage, served = kept
    result = getattr(served, method)(*_unpacked(arguments, stage))
    return _packed(result, stage), time.process_time()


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


def _part(stage: Stage, character: int, get_up: Clip | None) -> Part:
    part = stage.parts[character]
    return part if get_up is None else part.getting_up(get_up)


def _model(stage: Stage, character: int) -> Model:
    return stage.parts[character].model
