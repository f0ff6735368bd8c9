"""Hands, voices, values, spelling, chords and marks."""
