"""Model-written chores for `tests.bench.chores`."""
