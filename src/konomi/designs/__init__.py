"""Cards, choice tasks and MaxDiff sets for a survey."""
