"""The two prompt sets, and the built-in text that stands in for a teacher's."""
