"""Final effort: rewinds a run that goes wrong, and searches for one that does not."""
