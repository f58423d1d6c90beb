"""The files that people bring and take away: one reader and one writer for every command."""
