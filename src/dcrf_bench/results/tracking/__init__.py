"""MLflow is a view of the result files, which can be rebuilt at any time."""

import os

# MLflow reads this when it is imported, and the UI's server inherits it.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
