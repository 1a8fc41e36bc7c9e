"""The Versions page: kernels side by side."""
