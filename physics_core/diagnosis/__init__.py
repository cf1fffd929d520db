"""Measures a take, and explains what went wrong in it. It needs no engine."""
