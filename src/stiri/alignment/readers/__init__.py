"""Format detection, and a reader for each alignment format."""
