"""Positioning maps: components, factors, scaling and correspondence analysis."""
