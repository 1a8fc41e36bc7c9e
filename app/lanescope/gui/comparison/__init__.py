"""Two traces side by side: their timelines, what changed, and the elements that differ."""
