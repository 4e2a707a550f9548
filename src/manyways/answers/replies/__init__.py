"""Parsing that all answer types share: answer markers, refusals, JSON and markup."""
