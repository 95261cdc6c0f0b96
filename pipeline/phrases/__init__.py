"""Text -> the phrases that name what it is about. Alerts and reports share this."""
