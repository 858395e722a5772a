"""Reading alignments into a store, checking their quality, and dividing them into tiles."""
