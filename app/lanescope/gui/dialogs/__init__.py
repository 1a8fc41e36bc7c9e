"""Dialogs: recording a program, replaying part of a kernel, saving an animation."""
