"""The commands, one to a module. Each imports its heavy libraries inside, so that --help is quick."""
