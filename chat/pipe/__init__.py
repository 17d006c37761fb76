"""The front ends that draw nothing: plain text and JSON Lines."""
