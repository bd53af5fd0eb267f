"""Many runs: sweeps, tuning, and comparing their results."""
