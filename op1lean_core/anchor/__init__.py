"""How red is held on the axis: which lines are labelled, what a window shows of them, and the pull."""
