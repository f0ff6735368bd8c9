"""The range of the latency option. This module must not import NumPy."""

# In milliseconds, from a note's onset to the end of the audio with which it is returned.
LATENCY_RANGE_MS = (110, 500)
DEFAULT_LATENCY_MS = 210
MIN_THRESHOLD_LATENCY_MS = 190  # With less lookahead, that decoder's onsets are too early.
