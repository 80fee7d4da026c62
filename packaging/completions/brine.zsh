# Completion for Brine's commands. Source it from .zshrc, after compinit.
autoload -U +X bashcompinit && bashcompinit
emulate ksh -c "source ${(q)${(%):-%x}:A:h}/brine.bash"
