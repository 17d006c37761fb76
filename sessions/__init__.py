"""Messages and their store."""
