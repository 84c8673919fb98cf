"""Replay's own origin: archived pages under `/web/`, rewritten by pywb, and Memento."""
