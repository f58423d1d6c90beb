"""From bytes to a table or a JSON document. Nothing here knows what a vote is."""
