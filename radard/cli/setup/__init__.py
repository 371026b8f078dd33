"""Commands that get a sensor working."""
