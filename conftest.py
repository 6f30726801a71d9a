"""Registers the op1lean plugin here, where an entry point would add its options to every other project too."""

pytest_plugins = ["op1lean_core.plugin"]
