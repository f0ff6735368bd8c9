"""Atomic writes, file kinds, signatures and kept copies."""
