"""Job records in Redis, and the Celery worker that runs their units. All of it is internal."""
