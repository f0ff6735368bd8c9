"""Plain musical data: pitches, notes, scores, keys and tempo."""
