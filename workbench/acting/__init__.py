"""Between an actor and a Gymnasium environment: spaces, normalisers and episodes."""
