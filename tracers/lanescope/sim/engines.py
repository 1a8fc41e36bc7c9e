"""Chooses the engine: the compiled one, unless it cannot be made or $LANESCOPE_ENGINE is numpy."""

import os
from functools import cache

from lanescope.sim.engine import Engine
from lanescope.system import how_to_install_compiler
from lanescope.trace.errors import InputError


def chosen_engine() -> Engine:
    if is_compiled():
        from lanescope.sim.core.engine import CompiledEngine

        return CompiledEngine()
    from lanescope.sim.batches.engine import NumpyEngine

    return NumpyEngine()


def is_compiled() -> bool:
    return os.environ.get("LANESCOPE_ENGINE") != "numpy" and why_no_core() is None


@cache
def why_no_core() -> str | None:
    """It compiles the core, if that has not been done."""
    from lanescope.native import NoCompiler
    from lanescope.sim.core.library import library

    try:
        library()
    except NoCompiler as missing:
        return f"it needs {missing} ({how_to_install_compiler()})"
    except (InputError, OSError) as error:
        return "\n".join(str(error).splitlines()[:5])
    return None
