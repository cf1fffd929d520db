"""Child processes: starting them, talking to them, and cleaning up after them."""
