"""The transformer: `ngpt` is its mathematics, and `layouts` and `kernels` are how that is computed quickly."""
