"""What the user types, pastes and attaches, on its way to a message."""
