"""The processes behind `lossgap serve`, `lossgap api` and `lossgap worker`."""
