"""How weights lie in a bundle's files."""
