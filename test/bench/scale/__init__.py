"""Cost follows the work: each study compares the usual size with ten times that."""
