"""What goes into a graph and comes out of it: events, views and settings."""
