"""The recipe of the networks that find beats, bars and written onsets."""
