"""The bundled studies. They import only what a user's study can: `op1lean_core` itself, and each other."""
