"""Commands that run the daemon, watch it and steer it."""
