"""Reading, saving and restoring the user's files."""
