"""Runs on disk: one file each, in a plain folder."""
