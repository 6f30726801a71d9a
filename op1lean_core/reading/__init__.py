"""From a model and some lines to states, logits and attention."""
