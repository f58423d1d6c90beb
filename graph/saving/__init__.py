"""The stored form of a graph, and the snapshot that a matcher reads."""
