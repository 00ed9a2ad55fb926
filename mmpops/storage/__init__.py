"""The model folder on disk. Nothing here imports torch."""
