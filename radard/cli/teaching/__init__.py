"""Commands that teach a sensor and correct it."""
