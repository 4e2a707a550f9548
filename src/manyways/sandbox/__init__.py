"""Running model-written code in a sandbox. Start at `runner`."""
