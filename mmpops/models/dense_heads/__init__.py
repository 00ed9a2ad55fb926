"""Heads that propose boxes."""
