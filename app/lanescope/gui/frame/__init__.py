"""What surrounds the views: the toolbar, the side panel, the status bar and the palette."""
