"""Reading users' files and named data sets. `loading` is the way in, and `answering` the way out."""
