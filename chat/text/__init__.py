"""Text for users: the catalogue, escaping, and Markdown's block structure."""
