"""Why a mean differs between two sets of rows, and whether that calls for an alert."""
