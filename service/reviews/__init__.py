"""The identification half of the service: the review processor, leases and the rematch worker."""
