"""What the model is told in place of results."""

DENIED = "The user denied this Kagi call. Nothing was sent. Go on without it."
ABORTED = "The run was aborted. Nothing was sent to Kagi."
NO_RESULTS = "No results. Try other words or fewer filters."
