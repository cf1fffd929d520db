"""The one error that is the user's to fix."""

from collections.abc import Collection


class InputError(ValueError):
    """Bad input. The message is one sentence that gives the cause and the remedy."""


def require(condition: bool, sentence: str) -> None:
    if not condition:
        raise InputError(sentence)


def require_known(what: str, value: str, known: Collection[str]) -> None:
    require(value in known, f'There is no {what} "{value}"; use one of {", ".join(known)}.')
