"""The signatures of the methods that the two papers compare against."""
