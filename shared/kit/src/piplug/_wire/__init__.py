"""How the host and the bridge talk: the operations, the pipe, and one connection for each session."""
