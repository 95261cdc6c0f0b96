"""The n-gram model: hashed features, a table of linear weights, and their training."""
