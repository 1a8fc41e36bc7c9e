"""Many programs and traces against several drivers: `files` reads what to do, `running` does it,
and `reports` writes the matrix."""
