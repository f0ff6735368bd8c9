"""From activations to notes: onset evidence, candidates, note construction and velocity."""
