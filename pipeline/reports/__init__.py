"""Results for people to read: terminal tables, evaluations and HTML pages."""
