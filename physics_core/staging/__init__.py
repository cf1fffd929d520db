"""Prepares what every run of a shot shares."""
