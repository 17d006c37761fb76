"""One module for each family of formats. They run in the worker, and load heavy libraries."""
