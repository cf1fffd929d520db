"""The command line's grammar, and the commands that run in one process."""
