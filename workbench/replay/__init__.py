"""The replay buffer of off-policy agents."""
