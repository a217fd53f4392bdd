"""Tables, of which only the text cells are translated."""
