"""Audio sources, channel handling, the decoded recording and its spectrogram."""
