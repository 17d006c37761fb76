"""The user's own tools, written in Python."""
