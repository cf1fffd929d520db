"""The footstep planner, and the stagger that carries its steps out."""
