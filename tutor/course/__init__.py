"""The lessons, their exercises, and the learner's own copy of them with its progress."""
