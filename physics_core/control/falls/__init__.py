"""Controllers for a character that is off its feet."""
