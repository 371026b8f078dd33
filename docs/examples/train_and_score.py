"""From a WAV to a confusion matrix: python train_and_score.py TRAIN.wav TEST.wav CARRIER_HZ

Beside each WAV lies its Audacity label file, NAME.labels.txt.
"""

import sys

import radard

train_path, test_path, carrier_hz = sys.argv[1], sys.argv[2], float(sys.argv[3])

recording = radard.read_recording(train_path, carrier_hz=carrier_hz)
picture = radard.spectrogram(recording)
print(f"{len(recording.annotations)} gestures in {recording.duration_s:.0f} s")
print(f"The fastest approach is {picture.upper_mps.max():.1f} m/s")

model = radard.train(recording)
score = radard.evaluate(test_path, model, carrier_hz=carrier_hz)
print(f"F1 {score.f1:.1%}, with {score.false_events} false events\n")

print(" " * 12, *(f"{label:>12}" for label in score.matrix))
for label, row in score.matrix.items():
    print(f"{label:12}", *(f"{count:12}" for count in row.values()))
