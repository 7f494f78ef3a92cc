"""Learn what an application does, and make attacks that fit it."""
