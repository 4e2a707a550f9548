"""Results for a reader: the one HTML page, and the tables that it shares with the terminal."""
