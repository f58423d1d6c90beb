"""From records of the log to commits: the rails that the votes and the reviews share."""
