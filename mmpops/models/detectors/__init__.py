"""Whole models, and how they route and batch images."""
