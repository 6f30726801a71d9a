"""The transformer: `ngpt` is its mathematics, and `backend` is how that is computed quickly."""
