"""Choice data that stays on a cluster, in parts that each hold whole respondents."""
