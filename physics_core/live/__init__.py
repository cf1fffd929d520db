"""Plays a shot frame by frame, while a user pulls and hits its characters and moves its set."""
