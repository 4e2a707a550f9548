"""The search, run on recorded replies."""
