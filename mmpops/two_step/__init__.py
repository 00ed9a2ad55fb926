"""Search in two steps, by a ready detector and a ready embedder. Nothing here imports torch."""
