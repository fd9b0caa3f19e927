"""One module for each command; its typer function is called `command`."""
