"""Teaching and correcting one sensor's gestures. The commands and the page are both thin layers on this.

Its words are for both, so they name no command, except in an error's last brackets, which the page drops.
"""
