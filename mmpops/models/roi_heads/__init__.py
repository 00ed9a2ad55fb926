"""Heads that score, refine and embed boxes."""
