"""The Cost view: what bounds a kernel, and where its time goes. Versions shares its parts."""
