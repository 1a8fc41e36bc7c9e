"""What `values` and `origin` share: a kernel run again, and names for what its registers hold."""
