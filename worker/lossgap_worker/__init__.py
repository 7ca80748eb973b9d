"""The store of jobs in Redis, and the Celery worker that runs their tasks. All is internal."""
