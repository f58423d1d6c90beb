"""The order of work: the stream of votes, the periodic upkeep, and sweeps."""
