"""What is wrong with a run, and why each command started when it did. No Qt.

Start at `findings.all_findings`. It asks two levels, which are laid out alike: `queues/` judges the
commands on their queues, and `kernel/` the lanes of one dispatch. Each has a `rules/` folder with
a file for each kind of finding, a `findings.py` that applies them, and their shared analyses.

`causes` says what each command waited for, and `what_if` models the schedule that a fix allows.
"""
