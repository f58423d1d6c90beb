"""The log: ordered, durable events. Kafka carries it, or SQLite when embedded."""
