"""Turns the text of a flag into its value."""

from __future__ import annotations

import argparse
import math
from contextlib import suppress
from pathlib import Path

from ..physics_core.errors import InputError
from ..physics_core.gait_files import GAITS, load_gait
from ..physics_core.policy_files import DEMO_POLICY
from ..physics_core.shot import Push
from ..physics_core.walk import GaitStyle
from .policies import DEMO, read_policy
from .settings import EXPORT_FORMATS, whole_frames


def policy(text: str) -> Path:
    """Refuses a missing or damaged one before any clip is opened."""
    path = DEMO_POLICY if text == DEMO else Path(text).absolute()
    read_policy(path)
    return path


def gait(text: str) -> str | GaitStyle:
    is_file = text.lower().endswith(".json") or (text not in GAITS and Path(text).is_file())
    return load_gait(Path(text)) if is_file else text


def seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f'"{text}" is not a number of seconds above 0')


def shard(text: str) -> tuple[int, int]:
    with suppress(ValueError):
        index, count = map(int, text.split("/"))
        if 1 <= index <= count:
            return index, count
    raise argparse.ArgumentTypeError(
        f'"{text}" is not like 2/8, with the first from 1 to the second'
    )


def degrees(text: str) -> float:
    try:
        return math.radians(float(text))
    except ValueError:
        raise argparse.ArgumentTypeError(f'"{text}" is not a number of degrees') from None


def mark(text: str) -> str | tuple[float, float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        return text
    return x, y


def frames(text: str) -> tuple[int, int]:
    try:
        first, last = map(float, text.split(":"))
        return whole_frames(first, last)
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f'"{text}" is not like 1:120') from None


def bone(text: str) -> tuple[str, str]:
    role, _, name = text.partition("=")
    if not name:
        raise argparse.ArgumentTypeError(f'"{text}" is not like chest=Spine2')
    return role, name


def formats(text: str) -> list[str]:
    words = [word.strip() for word in text.lower().split(",")]
    if not set(words) <= set(EXPORT_FORMATS):
        raise argparse.ArgumentTypeError(f'"{text}" is not some of {",".join(EXPORT_FORMATS)}')
    return words


def push(text: str) -> Push:
    try:
        start, role, force, duration = text.split(":")
        x, y, z = map(float, force.split(","))
        return Push(float(start), role, (x, y, z), float(duration))
    except InputError as fault:
        raise argparse.ArgumentTypeError(str(fault).rstrip(".")) from None
    except ValueError:
        raise argparse.ArgumentTypeError(f'"{text}" is not like 1.5:chest:200,0,0:0.3') from None
