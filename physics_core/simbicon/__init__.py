"""Walking and running with no clip. `walker` is the controller; docs/walking.md has the method."""
