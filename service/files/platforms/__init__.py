"""The exports of other labelling tools, one module each."""
