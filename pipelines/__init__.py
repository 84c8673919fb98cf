"""Getting it in and keeping it safe."""
