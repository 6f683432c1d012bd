"""Homework for nbgrader. Its notebooks call `expect`."""

from tutor.course.homework.expecting import expect

__all__ = ["expect"]
