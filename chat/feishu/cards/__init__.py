"""What cards look like. Nothing here makes a call."""
