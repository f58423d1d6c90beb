"""Views of the state. Reading changes nothing that a later result depends on."""
