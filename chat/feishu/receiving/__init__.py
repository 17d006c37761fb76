"""The long connection, which brings clicks and messages."""
