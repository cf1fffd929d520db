"""The takes in a file, and what is kept with each."""
