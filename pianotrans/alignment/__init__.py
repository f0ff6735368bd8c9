"""Alignment of a performance with its score, and the mistakes that it shows."""
