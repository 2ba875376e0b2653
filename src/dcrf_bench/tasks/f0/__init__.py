"""What the tasks that give F0 in hertz share: the spectrum, temporal modules, scores, report."""
