"""The questionnaire server."""

LOOPBACK = "127.0.0.1"
