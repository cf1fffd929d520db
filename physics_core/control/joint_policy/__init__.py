"""Bakes with a policy that gives every joint a PD target, as in DeepMimic.

`servos` and `observation` work on any number of bodies at once, so that training shares them.
"""
