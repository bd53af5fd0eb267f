"""Endless levels: their checked segments, and playing or filming them."""
