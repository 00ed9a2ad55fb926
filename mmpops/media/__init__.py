"""Reading pictures and video. Nothing here imports torch."""
