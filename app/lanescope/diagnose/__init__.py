"""What is wrong with a run, and why each command started when it did. No Qt."""
