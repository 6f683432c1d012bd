"""Numbers, ops and derivative rules as text."""
