"""Deciding which column holds the question, the context, the options and the answer. Start at `roles`."""
