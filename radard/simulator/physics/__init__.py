"""From moving points to the samples that a sensor gives."""
