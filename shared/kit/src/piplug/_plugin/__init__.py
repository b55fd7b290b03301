"""What a plugin declares: commands, tools, hooks and topics."""
