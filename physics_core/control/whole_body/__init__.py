"""Whole-body control: weighted tasks in, joint torques out."""
