"""The anatomy of a reply, whatever the type of its answer: marked statements, refusals and markup."""
