"""Identity losses and their memories."""
