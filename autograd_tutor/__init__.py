"""The parts of the `autograd-tutor` command that have to work when `import tutor` does not."""
