"""Ways: the modules that answer a task, one kind to a file."""
