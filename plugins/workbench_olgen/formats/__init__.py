"""Reading and writing level files."""
