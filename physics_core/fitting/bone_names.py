"""Finds a bone's namesake on another rig of its family, and on the other side of its own."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

_WORD_START = re.compile(r"(?<=[\W_])(?=[^\W_])|(?<=[a-z\d])(?=[A-Z])")
_SIDE = re.compile(
    r"Left|Right|(?<![A-Za-z])(?:left|right|LEFT|RIGHT)"
    r"|(?<![A-Za-z])[LRlr](?![a-z])(?![A-Z](?![a-z]))"
)
_OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l"}
_EXPORTERS_NUMBER = re.compile(r"_\d+$")


def rig_prefix(names: Sequence[str]) -> str:
    """The longest start that most of the bones share, such as "mixamorig:" or "Bip01 "."""
    starts = Counter(name[: at.start()] for name in names for at in _WORD_START.finditer(name))
    shared = (start for start, count in starts.items() if count > max(1, len(names) / 2))
    return max(shared, key=len, default="")


def namesake(name: str, prefix: str, names: Sequence[str]) -> str:
    """The one of `names` that is `name` of a rig with this prefix; `name` if there is none."""
    if name in names:
        return name
    own_prefix = rig_prefix(names)
    stems = [_stem(each, own_prefix) for each in names]
    wanted = _stem(name, prefix)
    # Some exporters number every node, as in "LeftFoot_057", so either name may have a number.
    for target in (wanted, _EXPORTERS_NUMBER.sub("", wanted)):
        for spelled in (stems, [_EXPORTERS_NUMBER.sub("", stem) for stem in stems]):
            if spelled is stems or _is_numbered(names):
                found = [n for n, s in zip(names, spelled, strict=True) if _key(s) == _key(target)]
                if len(found) == 1:
                    return found[0]
    return name


def side_of(name: str) -> str:
    """Either "L" or "R", or empty for a name in the middle."""
    sides = _SIDE.findall(name)
    return sides[-1][0].upper() if sides else ""


def opposite(name: str) -> str:
    """The name with its side swapped: hand.L gives hand.R, and LeftEar gives RightEar."""
    if not (sides := list(_SIDE.finditer(name))):
        return name
    word, (start, end) = sides[-1].group(), sides[-1].span()
    other = _OTHER_SIDE[word.lower()]
    other = other.upper() if word.isupper() else other.title() if word.istitle() else other
    return name[:start] + other + name[end:]


def twin_of(name: str, names: Sequence[str]) -> str | None:
    """The one of `names` that is on the other side, whatever numbers an exporter gave the two."""
    twin = namesake(opposite(name), rig_prefix(names), names) if side_of(name) else None
    return twin if twin in names else None


def _is_numbered(names: Sequence[str]) -> bool:
    return sum(bool(_EXPORTERS_NUMBER.search(name)) for name in names) > 0.8 * len(names)


def _stem(name: str, prefix: str) -> str:
    return name.removeprefix(prefix).rpartition(":")[2]


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).casefold()
