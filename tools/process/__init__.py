"""Child processes and background tasks."""
