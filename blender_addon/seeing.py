"""Register what shows a take: overlays, the list of takes, and tuning help."""


def register() -> None:
    """Add the operators, panels and viewport drawing."""


def unregister() -> None:
    """Remove them again."""
