"""Behaviours: each adds to a tick's plan, for a region of the body and for a time."""
