"""One module for each area; its `run` yields the rows of the table."""
