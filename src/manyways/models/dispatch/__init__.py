"""How a call gets answered: admission, routing, retries, `max_tokens` and the monitoring of replies."""
