"""The HTTP API. It appends to the log and reads from the store, so any number of copies can run."""
