"""Searching by place: the terms in the index, and the filters `place:` and `near:`."""
