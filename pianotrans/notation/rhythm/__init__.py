"""Beats, metre, readings, quantization and MIDI grids."""
