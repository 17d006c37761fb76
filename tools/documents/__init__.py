"""Reading documents of any format."""
