"""The rows as numbers: samples, outcomes, splits, encodings and random streams."""
