"""Readers for audio, video, subtitles, PostScript, LaTeX, XML and archives."""
