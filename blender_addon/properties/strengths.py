"""How hard a hit or a push is: in words, and as the length of its arrow.

A *kick* is what it adds to the speed of an adult's whole body.
"""

import math
from typing import Any

from ...physics_core.ragdoll import HUMAN_MASS_KG
from ..settings import PUSH_SPEEDS_M_S

ARROW_LEGS = 0.8
"""The length of a shove's arrow. One that is twice as long is four times as hard."""
_SHOVE_M_S = PUSH_SPEEDS_M_S["shove"]
_SHORTEST, _LONGEST = 0.3, 3.2
"""Of an arrow, in those of a shove."""


def kick_of_arrow_m_s(legs: float) -> float:
    return _SHOVE_M_S * min(max(legs / ARROW_LEGS, _SHORTEST), _LONGEST) ** 2


def size_arrow(arrow: Any, kick_m_s: float) -> None:
    if arrow is not None and arrow.library is None:
        arrow.scale = (min(max(math.sqrt(kick_m_s / _SHOVE_M_S), _SHORTEST), _LONGEST),) * 3


def word_for(kick_m_s: float) -> str:
    """The nearest of `PUSH_SPEEDS_M_S`, by ratio."""
    ratios = {word: max(kick_m_s, 1e-6) / each for word, each in PUSH_SPEEDS_M_S.items()}
    return min(ratios, key=lambda word: abs(math.log(ratios[word])))


def mass_kg(armature: Any) -> float:
    """Until a bake has weighed it, an adult's."""
    saved = armature.poise
    return float(saved.mass_kg if saved.use_mass else saved.result.mass_kg or HUMAN_MASS_KG)
