"""`crowdtally demo`: simulated crowds that use a running service through its HTTP API, as a platform would."""
