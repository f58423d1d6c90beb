"""The `crowdtally` command line."""
