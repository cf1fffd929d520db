"""The controllers, and the parts that they are made of."""
