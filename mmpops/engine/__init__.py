"""Runs a config's stages: training, the checkpoints and model that it saves, and its tests."""
