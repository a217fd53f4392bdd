"""Real text around a model: sentences, protected spans, the glossary and the guard."""
