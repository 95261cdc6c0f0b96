"""Text -> scores. `model.py` has the interface, and `ngram/`, `encoder/` and `hub.py` the three kinds of model."""
