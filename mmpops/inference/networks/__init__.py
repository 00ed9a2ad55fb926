"""The detectors and embedders of a two-step model that run in torch."""
