"""The app: a local server over the public API, its library of pieces, and its pages."""
