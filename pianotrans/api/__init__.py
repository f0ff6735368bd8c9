"""The public entry points and their result classes."""
