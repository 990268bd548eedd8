# Trellis completes its own command line when COMP_LINE is set.
complete -c trellis -a '(env COMP_LINE=(commandline -cp) trellis)'
