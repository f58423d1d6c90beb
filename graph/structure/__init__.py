"""The decision graph: its facts, and its positive connected components (PCCs), which are the individuals."""
