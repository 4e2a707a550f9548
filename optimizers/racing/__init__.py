"""Filling the table, with weak ways dropped early."""
