"""Samples in, gestures out: front_end, motion and classify, which `recogniser` joins.

Nothing here reads a clock, starts a thread or depends on the size of a block.
"""
