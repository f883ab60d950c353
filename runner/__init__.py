"""One wake: slot, gate, agent, receipt, verdict, status line, notice."""

runs_one_program_at_a_time = False
"""Set by a process with no other children, which may then take every orphan for the job's."""
