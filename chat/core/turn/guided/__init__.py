"""A guided turn: what kind of message is it, then one call at a time, then the answer.

Left to themselves, small models call a tool for a greeting, answer without looking, and report a
change that they never made. The kind of message settles which choices each step has.
"""
