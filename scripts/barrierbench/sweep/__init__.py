"""`barrierbench sweep` on one machine: config, plan, batches, journal."""
