"""Holds the cost model to a real GPU. docs/cost-model.md says how to run each part."""
