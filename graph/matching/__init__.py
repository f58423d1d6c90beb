"""The slow half of identification: one-vs-many search and the one-vs-one verifier. It need not be repeatable."""
