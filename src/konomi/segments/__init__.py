"""Segments from survey answers: trees, clusters and latent structure."""
