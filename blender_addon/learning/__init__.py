"""Trains policies from the command line and from the panel.

`job` reads the character, `output` decides where its policy goes, and `process` runs the core's
trainer in the Python that has the `learn` extra, through `launcher`. `command` waits for that, and
`background` watches it for the panel.
"""
