"""Running the real components on this machine, and the files that deploy them elsewhere."""
