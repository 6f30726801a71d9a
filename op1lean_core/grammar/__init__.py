"""The color-arithmetic language that the models learn."""
