"""From estimates and their replicates to intervals, tests, ranks and comparisons."""
