"""Ways to take columns away from a model, one to a file.

Each is a function from a fold and some columns to batches of predictions for the fold's test
rows, shaped draws by rows by outputs. None of them computes a loss.
"""
