"""The sandbox for full Python and for other languages: Linux namespaces, a system-call filter and limits."""
