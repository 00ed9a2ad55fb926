"""Torch detectors behind the ``SearchModel`` interface."""
