"""Trains a policy for every joint: in MuJoCo for its speed, and checked in PyBullet."""
