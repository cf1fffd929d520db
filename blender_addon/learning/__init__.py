"""Starts the training of a policy, for the command line and for the panel.

`lesson` reads the character, `output` decides where its policy goes, and `process` runs the core's
trainer in the Python that has the `learn` extra.
"""
