"""The `archiver` command: its root, and the commands that need only the archive itself."""
