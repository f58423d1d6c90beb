"""Items whose answers are sets of labels or numbers: reading their votes, counting them, and keeping their results."""
