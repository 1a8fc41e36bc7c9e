"""Holds the cost model to a real GPU. docs/maintaining.md says how to run each part."""
