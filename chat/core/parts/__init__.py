"""Texts that are too long for one request."""
