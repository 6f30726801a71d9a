"""`python -m op1lean_core` is the `op1lean` command."""

from op1lean_core.cli import main

main()
