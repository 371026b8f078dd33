"""Samples in, findings out. Pure: no I/O, no clock, no threads, and no dependence on block size."""
