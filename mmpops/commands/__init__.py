"""What each subcommand does. ``mmpops.cli`` imports one only when it runs."""
