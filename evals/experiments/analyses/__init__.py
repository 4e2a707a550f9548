"""The tables and figures of both papers, computed from stored replies where those suffice."""
