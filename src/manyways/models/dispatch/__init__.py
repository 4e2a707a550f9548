"""How a call gets answered: admission, routing, retries, reply caps and the watch on replies."""
