"""Finding and scoring candidate pairs."""
