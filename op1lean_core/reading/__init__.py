"""From a model and some lines to its values, with or without edits."""
