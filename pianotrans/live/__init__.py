"""Transcription and score following while the audio arrives, with its devices and ports."""
