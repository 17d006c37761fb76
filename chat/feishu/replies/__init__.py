"""Keeps the cards of a conversation in step with its events."""
