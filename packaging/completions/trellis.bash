# Trellis completes its own command line when COMP_LINE is set.
complete -o default -C trellis trellis
