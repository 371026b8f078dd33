"""A spotted motion as the classifiers see it, and the curves that describe it."""
