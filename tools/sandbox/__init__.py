"""Runs commands that nobody has approved, where they can do no harm."""
