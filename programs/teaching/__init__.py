"""Reading and vetting what a teacher writes."""
