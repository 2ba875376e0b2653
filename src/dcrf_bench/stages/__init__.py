"""One thin command for each rule of the workflow."""
