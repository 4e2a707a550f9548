"""What a job will cost, worked out with no model call."""
