"""Hierarchical Bayes logit."""
