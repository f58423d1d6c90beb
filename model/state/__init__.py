"""What a project holds: its statistics, its item records, and the names that both refer to."""
