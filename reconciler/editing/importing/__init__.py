"""Jobs that another tool or a person put in a scheduler, as jobs for the file."""
