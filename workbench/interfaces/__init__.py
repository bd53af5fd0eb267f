"""What a plugin implements: environments, agents and loggers."""
