"""The turn loop, its model back ends and its front ends."""

__version__ = "0.1.0"
