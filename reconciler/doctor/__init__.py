"""Finding what would make a job fail, without running one."""
