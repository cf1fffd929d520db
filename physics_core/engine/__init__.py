"""What is alive in PyBullet."""
