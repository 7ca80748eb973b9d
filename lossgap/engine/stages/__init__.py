"""The stages of an analysis, one to a file. workflow.py puts them in order."""
