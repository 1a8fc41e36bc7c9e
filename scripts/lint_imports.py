"""Runs import-linter on both of the package's roots.

It looks for a package only beside its `__init__.py`, but in every part of a namespace package.
"""

from importlinter.cli import lint_imports_command

import lanescope

lanescope.__spec__.has_location = False
lanescope.__spec__.submodule_search_locations = lanescope.__path__
lint_imports_command()
