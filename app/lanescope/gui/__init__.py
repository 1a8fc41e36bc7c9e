"""The window. Widgets draw what the Qt-free packages work out; docs/window.md is the map."""
