"""The level designer's Gymnasium environments."""
