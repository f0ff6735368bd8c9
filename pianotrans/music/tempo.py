"""Tempo defaults and limits. This module must not import NumPy."""

DEFAULT_BPM = 120.0
BPM_RANGE = (20, 400)
