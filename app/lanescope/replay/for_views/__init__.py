"""Answers in the shape that one view draws, so that the widgets hold no query logic."""
