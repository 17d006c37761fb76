"""What the model is given besides the message, and in which form."""
