"""Scripts that run in processes of their own, and import as little as they can."""
