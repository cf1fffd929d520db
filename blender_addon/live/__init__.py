"""Live mode: the characters perform in the viewport, and what is done to them can be kept."""
