"""What the host had in its hands while commands ran: mappings, and the sources of uploads."""

from collections.abc import Iterator

import numpy as np

from lanescope.capture.reader import metadata
from lanescope.capture.reader.ids import Ids
from lanescope.capture.reader.submissions import Submissions
from lanescope.trace.api_trace import ChangedSources, Mappings
from lanescope.trace.bounds import MAX_BUFFER_BYTES
from lanescope.trace.captures import Box
from lanescope.trace.table import NONE


def read_mappings(run: Submissions, buffer_ids: Ids) -> Mappings:
    logged = run.log.one(metadata.Mapping).values()
    found = Mappings(
        map=run.command_ids.rows([each.id for each in logged]),
        unmap=run.command_ids.rows([each.unmap for each in logged]),
        buffer=buffer_ids.rows([each.buffer for each in logged]),
        offset_bytes=np.minimum([each.offset for each in logged], MAX_BUFFER_BYTES),
        size_bytes=np.minimum([each.size for each in logged], MAX_BUFFER_BYTES),
        writable=[bool(each.writable) for each in logged],
    )
    return found.take((found.map != NONE) & (found.buffer != NONE))


def read_boxes(run: Submissions) -> Iterator[Box]:
    for logged_id in run.log.of(metadata.Box):
        if (command := run.command_ids.row(logged_id)) != NONE:
            for box in run.log.many(metadata.Box, logged_id):
                sizes = box.width, box.rows, box.slices, box.row_pitch, box.slice_pitch
                made = Box(command, bool(box.written), *sizes)
                if made.is_possible:
                    yield made


def read_changed_sources(run: Submissions) -> ChangedSources:
    logged = run.log.one(metadata.Upload).values()
    found = ChangedSources(
        command=run.command_ids.rows([each.id for each in logged]),
        call=run.call_ids.rows([each.changed_before for each in logged]),
    )
    return found.take((found.command != NONE) & (found.call != NONE))
