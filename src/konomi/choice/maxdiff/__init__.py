"""MaxDiff (best-worst scaling)."""
