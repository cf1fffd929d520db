"""What is particular about a source clip: its size, rate, calibration pose and cycle."""
