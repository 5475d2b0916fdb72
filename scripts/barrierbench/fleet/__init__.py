"""One sweep on many machines, started by GNU parallel or Slurm."""
