"""Hook specifications, and the registry of installed plugins."""
