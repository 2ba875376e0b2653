"""The sections that the report of every task has."""
