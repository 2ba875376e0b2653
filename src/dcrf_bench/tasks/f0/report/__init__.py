"""The sections that the reports of F0 have in common."""
