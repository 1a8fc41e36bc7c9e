"""Edit and run, and the lessons that are built on it.

The `bench` holds the launch that is being edited, and runs it; `editor`, `launch_page` and
`runs_page` show it. A `sitting` takes a learner through a lesson on that bench, and `lesson_panel`
shows the step. `room` joins these to the window.
"""
