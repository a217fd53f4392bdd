"""Plain text of any length, translated as it is read."""
