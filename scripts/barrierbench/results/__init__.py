"""Result CSVs, and their statistics across processes."""
