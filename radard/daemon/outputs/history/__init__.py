"""What the sensors saw and did, kept in SQLite: gestures, rejections, faults, pauses and changes."""
