"""What helps a small model finish the job. Each lever has a file here and a switch in `Settings`."""
