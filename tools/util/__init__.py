"""Small helpers that tools and chat share."""
