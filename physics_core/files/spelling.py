"""Matches a word as someone typed it with the words of a fixed list."""

import re
import unicodedata
from collections.abc import Collection
from difflib import get_close_matches


def spelled(word: str, known: Collection[str]) -> str:
    """The one known word that differs only in case, spaces and "_-."; or else `word`."""
    matches = [each for each in known if _bare(each) == _bare(word)]
    return matches[0] if len(matches) == 1 else word


def hint(word: str, known: Collection[str], likeness: float = 0.6) -> str:
    """An aside that names the word that was most likely meant, if it is this alike, from 0 to 1."""
    by_form = {_bare(each): each for each in known}
    close = get_close_matches(_bare(word), by_form, 1, likeness)
    return f' (the closest is "{by_form[close[0]]}")' if close else ""


def _bare(word: str) -> str:
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", word)).casefold()
