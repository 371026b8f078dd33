"""One archive of all that a user would miss on a new computer, and putting it back."""
