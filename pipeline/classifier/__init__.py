"""Text to scores: features, the model file and training."""
