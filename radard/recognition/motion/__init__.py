"""From frames to motions: where each starts and stops, and the curves that describe it."""
