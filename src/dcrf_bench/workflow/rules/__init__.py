"""Each rule of the workflow has one thin file here, whose `run` does its job."""
