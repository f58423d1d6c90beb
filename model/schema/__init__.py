"""What goes in and comes out: settings, priors, events and views. Nothing here computes."""
