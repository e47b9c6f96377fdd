"""Mixed (random-coefficient) logit."""
