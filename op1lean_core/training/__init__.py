"""Train runs from the recipe."""
