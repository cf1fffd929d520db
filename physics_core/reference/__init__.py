"""Turns a clip into a reference trajectory that a physical body can follow."""
