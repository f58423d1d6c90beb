"""Births, splits, merges and calibration, each from a bounded and repeatable sample of the items."""
