"""What needs approval, and what is kept secret."""
