"""Answering from folders: which are in play, and which of their passages a question gets."""
