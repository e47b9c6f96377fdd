"""What every analysis shares: results, figures, messages, errors, options and parallel work."""
