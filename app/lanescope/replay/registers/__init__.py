"""What `values` and `origin` share: re-executed work-groups, and names for their registers."""
