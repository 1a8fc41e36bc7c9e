"""Edit and run: the Edit, Launch and Runs views of the editor session, and recovery drafts."""
