"""From the statistics, one item and the priors to its posterior, and to what it then adds to the statistics."""
