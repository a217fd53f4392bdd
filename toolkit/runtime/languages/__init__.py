"""Languages: their codes and names, a model's tags for them, and telling them from text."""
