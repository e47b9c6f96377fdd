"""The questionnaire server."""
