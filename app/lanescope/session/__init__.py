"""What a window has open, without Qt: the trace, its analysis, the kernel being edited, the lesson.

`Session` stands alone. `EditorSession` is built on one, and `LessonState` on both. The window
listens to their signals and draws them; a script or a test calls `session.tasks.wait()` instead.
"""
