"""Run a campaign from its file: all that `redteam run` does."""
