"""Train the original Transformer on parallel text."""
