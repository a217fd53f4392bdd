"""What runs a model on this machine, and how well. An app needs none of it."""
