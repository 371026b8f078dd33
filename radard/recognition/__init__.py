"""Samples in, gestures out: front_end, encoder, matching and score, which `spotter` and `recogniser` join.

Nothing here reads a clock, starts a thread or depends on the size of a block.
"""
