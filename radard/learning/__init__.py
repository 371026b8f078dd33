"""From examples to models: training from recordings, teaching on a live sensor, and evaluation."""
