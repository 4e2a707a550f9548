"""One signature for each step of the two papers, and `answer`. Every prompt lives in this package."""
