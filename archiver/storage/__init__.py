"""What needs both the stores and the catalog."""
