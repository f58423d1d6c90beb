"""The service: its public faces are the command line, the events and the HTTP routes, not these modules."""
