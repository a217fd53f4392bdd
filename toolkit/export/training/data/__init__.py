"""Text on its way into training: read, checked, tokenized and batched."""
