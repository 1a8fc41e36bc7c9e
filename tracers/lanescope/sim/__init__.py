"""The SIMT simulator: launch files in, traces with lanes out."""
