"""Reading a file, a hub data set or Python objects as rows, before the columns get their roles."""
