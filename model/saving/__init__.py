"""The state as records for a key-value store, and what a commit holds."""
