"""The store: facts, working state, views and operational state. Redis holds it, or SQLite when embedded."""
