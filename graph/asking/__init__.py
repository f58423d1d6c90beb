"""Which pairs are put to reviewers, and in what order."""
