"""Indexes and totals that are worked out once, on first use."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

Owner = TypeVar("Owner")
Result = TypeVar("Result")
Rest = ParamSpec("Rest")


def derived(
    keep: int | None = None,
) -> Callable[
    [Callable[Concatenate[Owner, Rest], Result]], Callable[Concatenate[Owner, Rest], Result]
]:
    """Remembers a function's results, or the last `keep` of them, inside its first argument.

    That is a trace, a dispatch or a module, so they are freed with it; `functools.cache` would keep
    every trace ever opened. Two threads may both compute a result, which does no harm.
    """

    def decorate(
        compute: Callable[Concatenate[Owner, Rest], Result],
    ) -> Callable[Concatenate[Owner, Rest], Result]:
        attribute = f"_{compute.__module__}.{compute.__name__}"

        @wraps(compute)
        def remembered(owner: Owner, /, *args: Rest.args, **options: Rest.kwargs) -> Result:
            results: dict[Hashable, Result] = vars(owner).setdefault(attribute, {})
            key = (*args, *options.items())
            try:
                result = results[key] if keep is None else results.pop(key)
            except KeyError:
                result = compute(owner, *args, **options)
            results[key] = result
            if keep is not None:
                for oldest in list(results)[:-keep]:
                    results.pop(oldest, None)
            return result

        return remembered

    return decorate
