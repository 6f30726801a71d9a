"""The formats of the source project, SCA2."""
