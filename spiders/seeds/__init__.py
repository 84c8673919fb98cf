"""Reading seeds."""
