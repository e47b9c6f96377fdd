"""The market simulator, and the decisions that rest on it."""
