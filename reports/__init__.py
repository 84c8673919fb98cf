"""Measuring the archived web."""
