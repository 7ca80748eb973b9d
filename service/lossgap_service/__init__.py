"""The HTTP API and the command line. Of its Python names, only `client.Client` is public."""
