"""MLflow runs, and the store that holds them."""
