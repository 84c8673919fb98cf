"""Recurring jobs: what each run did, which are due, and running them."""
