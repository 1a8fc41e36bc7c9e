"""The timeline: host threads and queues against time, at a cost that follows the pixels.

`build` sorts a trace into a chart of `tracks`, off the GUI thread. `surface` gives those their
`bands` of height and draws them with `painting` and `overlay`. `canvas` adds the mouse and keys,
and `view` joins it to the cursor. The Compare page uses two canvases of its own.
"""
