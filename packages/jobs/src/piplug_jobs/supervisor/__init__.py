"""The process that holds a session's jobs, so that they survive /reload and cost the host nothing.

    host ── socket ── supervisor ─┬─ keeper ── the job's processes
                                  └─ keeper ── ...

Each watches the socket to the one before it, and ends what it holds when that closes. Nothing here may import
pydantic or the plugin API, which would double the time that the first job takes to start.
"""
