"""Parsing seeds and their passwords. These rules use no network and no database."""
