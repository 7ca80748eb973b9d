"""From a request's body to a checked table and spec."""
