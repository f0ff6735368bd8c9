"""NMF experiments on face images."""
