"""A trace as a file, and the checks on reading one."""
