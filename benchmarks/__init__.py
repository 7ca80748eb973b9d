"""Measurements. Run each as `python -m benchmarks.NAME`; it rewrites its tables in docs/."""
