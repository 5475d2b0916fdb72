"""Sweeps, reports and comparisons. The package only runs the binary and reads its files."""
