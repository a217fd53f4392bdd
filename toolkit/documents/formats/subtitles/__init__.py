"""Subtitles, whose sentences run over several cues."""
