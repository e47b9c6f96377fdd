"""Attitude scales, and laddering."""
