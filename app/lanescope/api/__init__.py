"""The functions of `import lanescope`. Each takes a path wherever it takes a trace."""
