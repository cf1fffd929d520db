"""Turns the text of a flag into its value."""

from __future__ import annotations

import argparse
import math
import os
import re
from contextlib import suppress
from pathlib import Path

from ...physics_core.declaring import declared
from ...physics_core.directing import FALL_WAYS, HIT_KINDS, OUTCOMES, SIDES_OF_A_HIT, Hit, Outcome
from ...physics_core.errors import InputError, require_known
from ...physics_core.files.spelling import spelled
from ...physics_core.gait_files import GAITS, load_gait
from ...physics_core.policy_files import DEMO_POLICY
from ...physics_core.roles.assignment import HUMAN_BODIES, body_named
from ...physics_core.shot import Push
from ...physics_core.skeleton import ROLES
from ...physics_core.storage.presets import muscle_styles
from ...physics_core.walk import GaitStyle
from ..engines import ENGINES
from ..host.policy_cache import DEMO, read_policy
from ..host.typed_paths import typed_path
from ..importing.size_check import require_openable
from ..settings import EXPORT_FORMATS, MAX_FRAME, Settings, WalkSettings, whole_frames

AUTO = "auto"
_WORDS = {
    **{s.flag: tuple(s.options) for s in (declared(Settings) | declared(WalkSettings)).values()},
    "muscles": tuple(muscle_styles()),
    "gait": GAITS,
    "engine": tuple(ENGINES),
    "policy": (DEMO,),
    "time-scale": (AUTO,),
}
"""By flag."""
_LARGEST = 1e6
"""No length, force, speed or time of a shot comes near this."""
LONGEST_WAIT_S = 1e9
_MOST_JOBS = 4096


def tidy(flag: str, text: str) -> str:
    """The text with Poise's spelling of its fixed words, and no spaces around its parts."""
    if flag == "export":
        return ",".join(spelled(word, EXPORT_FORMATS) for word in text.split(","))
    if flag in ("bone", "control"):
        role, equals, chosen = text.partition("=")
        return f"{spelled(role, ROLES)}{equals}{chosen.strip()}"
    if flag == "push" and text.count(":") >= 3:
        start, body, force, duration = _push_parts(text)
        return f"{start}:{body_named(body) or body}:{force.replace(', ', ',')}:{duration}"
    if flag == "hit" and text.count(":") >= 2:
        start, kind, direction, *struck = (part.strip() for part in text.split(":", 3))
        parts = start, spelled(kind, HIT_KINDS), direction.replace(", ", ",")
        return ":".join((*parts, *(body_named(body) or body for body in struck)))
    return spelled(text, _WORDS.get(flag, ()))


def motion(text: str) -> Path:
    """Refuses a missing one before any character is opened."""
    require_openable(path := typed_path(text).absolute())
    return path


def policy(text: str) -> Path:
    """Refuses a missing or damaged one before any clip is opened."""
    path = DEMO_POLICY if _word("policy", text) == DEMO else typed_path(text).absolute()
    read_policy(path)
    return path


def gait(text: str) -> str | GaitStyle:
    path, word = typed_path(text), _word("gait", text)
    is_file = text.lower().endswith(".json") or (word not in GAITS and path.is_file())
    return load_gait(path) if is_file else word


def name(text: str) -> str:
    """The name of something in Blender."""
    if re.search(r"[\ud800-\udfff]", text):
        raise argparse.ArgumentTypeError(f'"{text}" is not UTF-8, as names in Blender are')
    return text


def number(text: str) -> float:
    """A number of moderate size. Its setting has the exact range, and refuses NaN."""
    try:
        return _moderate(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f'"{text}" is not a number like 1.5') from None


def time_scale(text: str) -> float | str:
    return AUTO if tidy("time-scale", text) == AUTO else number(text)


def whole(text: str) -> int:
    with suppress(ValueError):
        if 0 <= int(text) < 2**63:
            return int(text)
    raise argparse.ArgumentTypeError(
        f'"{text}" is not a whole number from 0 up, of 18 digits at most'
    )


def count(text: str) -> int:
    with suppress(ValueError):
        if 1 <= int(text) <= _MOST_JOBS:
            return int(text)
    raise argparse.ArgumentTypeError(f'"{text}" is not a count of 1 or more, up to {_MOST_JOBS}')


def seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= LONGEST_WAIT_S:
            return float(text)
    raise argparse.ArgumentTypeError(
        f'"{text}" is not a number of seconds above 0, up to {LONGEST_WAIT_S:,.0f}'
    )


def shard(text: str) -> tuple[int, int]:
    with suppress(ValueError):
        index, count = map(int, text.split("/"))
        if 1 <= index <= count:
            return index, count
    raise argparse.ArgumentTypeError(
        f'"{text}" is not like 2/8, with the first from 1 to the second'
    )


def degrees(text: str) -> float:
    return math.radians(number(text))


def mark(text: str) -> str | tuple[float, ...]:
    try:
        x, y, *facing = map(_moderate, text.split(",", 2))
    except ValueError:
        return name(text)
    if math.isnan(x + y + sum(facing)):
        raise argparse.ArgumentTypeError(f'"{text}" is not a point like 2,-5')
    return x, y, *facing


def frames(text: str) -> tuple[int, int]:
    with suppress(ValueError):
        first, last = map(float, text.split(":"))
        if abs(first) <= MAX_FRAME and abs(last) <= MAX_FRAME:
            return whole_frames(first, last)
    raise argparse.ArgumentTypeError(f'"{text}" is not like 1:120, with frames up to {MAX_FRAME}')


def bone(text: str) -> tuple[str, str]:
    role, _, chosen = tidy("bone", text).partition("=")
    if not chosen:
        raise argparse.ArgumentTypeError(f'"{text}" is not like chest=Spine2')
    return role, name(chosen)


def formats(text: str) -> list[str]:
    words = tidy("export", text).split(",")
    if not set(words) <= set(EXPORT_FORMATS):
        raise argparse.ArgumentTypeError(f'"{text}" is not some of {",".join(EXPORT_FORMATS)}')
    return words


def push(text: str) -> Push:
    try:
        plain, outcome, _ = _endings(text, with_strength=False)
        start, body, force, duration = _push_parts(tidy("push", plain))
        x, y, z = map(_moderate, force.split(","))
        if body_named(body) is None:
            require_known("body to push", body, HUMAN_BODIES)
        return Push(_moderate(start), body, (x, y, z), _moderate(duration), outcome=outcome)
    except InputError as fault:
        raise argparse.ArgumentTypeError(str(fault).rstrip(".")) from None
    except ValueError:
        raise argparse.ArgumentTypeError(f'"{text}" is not like 1.5:chest:200,0,0:0.3') from None


def hit(text: str) -> Hit:
    try:
        plain, outcome, strength = _endings(text, with_strength=True)
        start, kind, direction, *role = tidy("hit", plain).split(":", 3)
        side = SIDES_OF_A_HIT.get(spelled(direction, SIDES_OF_A_HIT))
        x, y, z = side or map(_moderate, direction.split(","))
        if role and body_named(role[0]) is None:
            require_known("body to hit", role[0], HUMAN_BODIES)
        blow = _moderate(start), kind, (x, y, z), role[0] if role else None
        return Hit(*blow, strength, outcome=outcome, is_relative=side is not None)
    except InputError as fault:
        raise argparse.ArgumentTypeError(str(fault).rstrip(".")) from None
    except ValueError:
        raise argparse.ArgumentTypeError(
            f'"{text}" is not like 1.5:jab:0,1,0, 1.5:shot:0,1,0:thigh.L or 1:shove:left@1.5@fall'
        ) from None


def _endings(text: str, with_strength: bool) -> tuple[str, Outcome | None, float]:
    """The text less any @OUTCOME, @WAY or @STRENGTH, and what those give."""
    outcome, strength = None, 1.0
    while found := re.fullmatch(r"(.*)@\s*([\w. -]+?)\s*", text):
        if (word := spelled(found[2], (*OUTCOMES, *FALL_WAYS))) in FALL_WAYS:
            outcome = Outcome("fall", word)
        elif word in OUTCOMES:
            outcome = outcome or Outcome(word)
        elif with_strength and re.fullmatch(r"\d*\.?\d+", word):
            strength = float(word)
        else:
            break  # It may be part of a bone's name.
        text = found[1]
    return text, outcome, strength


def _push_parts(text: str) -> list[str]:
    """A bone's name may have colons of its own."""
    start, _, rest = text.partition(":")
    return [part.strip() for part in (start, *rest.rsplit(":", 2))]


def _word(flag: str, text: str) -> str:
    """The word or the file that a flag names. A file that is called "Demo" stays that file."""
    return text if os.path.isfile(text) else tidy(flag, text)  # noqa: PTH113 (Path's may raise)


def _moderate(text: str) -> float:
    if abs(value := float(text)) >= _LARGEST:
        raise argparse.ArgumentTypeError(
            f"{value:g} is not a finite number under the limit of {_LARGEST:,.0f}"
        )
    return value
