"""What helps a user to see and to understand. The daemon imports none of it."""
