"""Training, testing and the model folder."""
