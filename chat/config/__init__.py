"""Settings, and the folders that hold the user's files."""
