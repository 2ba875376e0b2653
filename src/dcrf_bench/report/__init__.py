"""Tables, figures and the page, from a study's result files."""
