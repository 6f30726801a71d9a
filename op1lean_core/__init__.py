"""Reproduce the op1 lean report from stored runs."""

__version__ = "0.1.0"
