"""Readers and encoders for note files and scores, and dataset discovery."""
