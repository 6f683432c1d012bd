"""Printable graphs with blanks, each with numbers of its own, and their answer key."""
