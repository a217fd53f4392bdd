"""Zipped XML with runs of text."""
