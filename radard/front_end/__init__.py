"""From samples to spectrogram frames: decimate, lines, stft, floor and activity, joined in chain."""
