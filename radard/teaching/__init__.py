"""Teaching and correcting one sensor's gestures. The commands and the page are both thin layers on this."""
