"""One comparison report for any task, which declares itself in a `declaration.Report`."""
