"""Starting tasks, steering them, and saying how they should have ended."""
