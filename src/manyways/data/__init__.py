"""Reading users' files and benchmarks (`loading`), and writing the answered rows back (`answering`)."""
