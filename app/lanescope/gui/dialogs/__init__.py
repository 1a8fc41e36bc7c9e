"""The dialogs that ask before recording, replaying, comparing and saving."""
