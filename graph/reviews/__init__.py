"""Reviews and candidates: taking them in, weighing them, and deciding some automatically."""
