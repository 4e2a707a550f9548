"""Clients that make single attempts: plain HTTP, LiteLLM and a user's `dspy.LM`."""
