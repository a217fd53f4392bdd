"""Locale files in YAML and XML. Their messages are read as in `messages`."""
