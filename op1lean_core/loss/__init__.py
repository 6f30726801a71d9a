"""The loss beyond the task: its named terms, their schedules, and how a term of a user is checked."""
