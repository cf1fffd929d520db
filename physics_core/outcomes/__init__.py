"""Plays each hit or push again and again, until it ends as the director has asked."""
