"""Writes one launch as a C program that needs no Lanescope: see `making.write_reproducer`."""
