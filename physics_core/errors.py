"""The one error that is the user's to fix."""

from collections.abc import Collection


class InputError(ValueError):
    """Bad input. The message is one sentence that gives the cause and the remedy."""

    key = ""
    """The field at fault, if a record refused it. A file's reader names it."""


def require(condition: bool, sentence: str, key: str = "") -> None:
    if not condition:
        error = InputError(sentence)
        error.key = key
        raise error


def require_known(what: str, value: str, known: Collection[str], key: str = "") -> None:
    require(value in known, f'There is no {what} "{value}"; use one of {", ".join(known)}.', key)
