"""When individuals merge and split, what they are called, and how their inconsistencies are traced."""
