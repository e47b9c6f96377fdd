"""Conjoint analysis of cards that were rated, ranked or compared in pairs."""
