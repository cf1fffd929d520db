"""The tracker's footstep planner: where and when each foot lands."""
