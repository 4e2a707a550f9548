"""Reading a file, a hub data set or Python objects as rows, before any column has a meaning."""
