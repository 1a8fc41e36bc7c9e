def pytest_terminal_summary(terminalreporter):
    """The rows of the manual's table of libraries."""
    for outcome in ("passed", "failed"):
        for report in terminalreporter.getreports(outcome):
            if row := dict(report.user_properties).get("row"):
                terminalreporter.write_line(row)
