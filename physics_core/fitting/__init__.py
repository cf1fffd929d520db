"""Fits a ragdoll to a rig."""

from .humanoid import fit_ragdoll

__all__ = ["fit_ragdoll"]
