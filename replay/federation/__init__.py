"""Asking other archives what they hold: by Memento TimeMaps, and by `/textsearch`."""
