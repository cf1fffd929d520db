"""Finds roles from bone names, with the families in `presets/rigs.json`."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ..skeleton import LIMB_PARTS, OPTIONAL_ROLES, SIDES, Roles, Skeleton
from ..storage.presets import load_preset

LIMBS = {"leg": LIMB_PARTS[:3], "arm": LIMB_PARTS[3:]}


def named_roles(skeleton: Skeleton) -> Roles:
    """The roles that names give away: both legs or none, both arms or none, perhaps the trunk."""
    families = load_preset("rigs")["families"].values()
    roles: Roles = {}
    # Some exporters number every node, as in "LeftFoot_057".
    for names in (skeleton.names, [re.sub(r"_\d+$", "", name) for name in skeleton.names]):
        bones = {_key(name): bone for bone, name in reversed(list(enumerate(names)))}
        for family in families:
            for limb, parts in LIMBS.items():
                if f"{parts[0]}.L" in roles:
                    continue
                found = next(_limb_pairs(skeleton, bones, parts, family[limb]), {})
                roles |= found
                trunk = {role: _key(name) for role, name in family.get("trunk", {}).items()}
                if found and limb == "arm" and all(key in bones for key in trunk.values()):
                    roles |= {role: bones[key] for role, key in trunk.items()}
    return roles


def is_named(skeleton: Skeleton, bone: int, part: str) -> bool:
    """Whether the bone's name says that it is the "pelvis", the "neck" or the "head"."""
    endings = tuple(load_preset("rigs")["endings"][part])
    return _key(skeleton.names[bone]).rstrip("0123456789").endswith(endings)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _limb_pairs(
    skeleton: Skeleton, bones: dict[str, int], parts: tuple[str, ...], words: list[str]
) -> Iterator[Roles]:
    """Every left and right limb that is spelled with these words, the plainest prefix first."""
    for side_words in load_preset("rigs")["sides"]:
        for spelling in ("{side}{word}", "{word}{side}"):
            keys = {
                f"{part}.{side}": _key(spelling.format(side=side_word, word=word))
                for side, side_word in zip(SIDES, side_words, strict=True)
                for part, word in zip(parts, words, strict=True)
            }
            first = keys[f"{parts[0]}.L"]
            prefixes = (key.removesuffix(first) for key in bones if key.endswith(first))
            for prefix in sorted(prefixes, key=len):
                found = {role: bones[prefix + k] for role, k in keys.items() if prefix + k in bones}
                complete = all(role in found or role in OPTIONAL_ROLES for role in keys)
                if complete and broken_link(skeleton, found) is None:
                    yield found


def broken_link(skeleton: Skeleton, roles: Roles) -> tuple[str, str] | None:
    """The first two roles of a limb whose lower bone does not hang from the upper one."""
    for parts in LIMBS.values():
        for side in SIDES:
            for upper, lower in pairwise(f"{part}.{side}" for part in parts):
                both = upper in roles and lower in roles
                if both and roles[upper] not in skeleton.ancestors(roles[lower]):
                    return upper, lower
    return None
