"""Discovery of recordings and their truth."""
