"""What ways learn from: labelled examples, their vectors, and the models that are fitted on them."""
