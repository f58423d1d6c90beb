"""Graph algorithms that know nothing of annotations or reviews."""
