"""The lessons, and the learner's own copy of them."""
