"""`heartbeats.yaml`: finding it, and reading it into jobs."""
