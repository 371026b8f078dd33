"""The daemon: a capture thread for each sensor, and one loop that processes and publishes."""
