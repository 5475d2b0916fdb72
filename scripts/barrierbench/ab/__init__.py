"""Whether one barrier is faster than another, measured until that can be decided."""
