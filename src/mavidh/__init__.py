"""Score COVID-19 severity from a chest X-ray. For research: this is not a medical device."""

import os

__version__ = "0.1.0"

# Patient data is near, and these libraries read their switches when they are imported.
os.environ.update(
    MLFLOW_DISABLE_TELEMETRY="true",
    DVC_NO_ANALYTICS="1",
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
)
