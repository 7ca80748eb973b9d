"""The worker: a parent that keeps leases and calls webhooks, and children that run tasks."""
