"""The adoption study's arms. fixtures/conditions.toml has their keys."""

ARMS = UPRIGHT, SQUARE, ABSOLUTE = ("upright", "upright-square", "absolute")
