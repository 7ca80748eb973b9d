"""Why this row, and where does the skill come from? Both are read off one matrix."""
