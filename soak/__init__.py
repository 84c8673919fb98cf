"""The soak test: kill the archive's commands at random, and check that nothing is lost."""
