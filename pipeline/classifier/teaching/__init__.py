"""Teaching a model with a few labels: what is learnt lies on top of a base model, which stays as it is."""
