"""Keeping a conversation inside the model's window, and its start in the server's cache."""
