"""E-books and PDF."""
