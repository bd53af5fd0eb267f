"""Reward terms and measures of levels."""
