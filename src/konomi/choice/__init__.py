"""Choice data and the models fitted to it."""
