"""Opens motion files as a scene."""
