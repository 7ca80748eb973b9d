"""The cross-fit, as stages of tasks that any number of processes can share."""
