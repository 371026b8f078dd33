"""Models, and the classifiers inside them that name a motion."""
