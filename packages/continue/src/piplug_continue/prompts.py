"""What the model is told."""

CONTINUE = "Continue"
