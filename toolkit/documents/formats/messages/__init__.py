"""A program's messages, with their placeholders."""
