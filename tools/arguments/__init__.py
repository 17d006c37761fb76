"""A tool's parameters: their schema, and the mending and checking of a call's arguments."""
