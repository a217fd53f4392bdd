"""Batches, greedy search and beams. It uses NumPy alone, and knows no particular engine."""
