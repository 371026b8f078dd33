"""From samples to spectrogram frames. `chain` runs the steps in order."""
