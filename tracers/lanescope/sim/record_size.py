"""How much of a run's size budget a finished dispatch has used."""

from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import Table


def record_bytes(dispatch: Dispatch) -> int:
    tables = [part for part in vars(dispatch).values() if isinstance(part, Table)]
    arrays = [column for table in tables for column in table.given.values()]
    arrays += [each.initial for each in dispatch.allocations if each.initial is not None]
    return dispatch.values.nbytes + sum(each.nbytes for each in arrays)
