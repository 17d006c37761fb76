"""Finds what a command changed in the working folder, and what was there before."""
