# Replaces the sentence on the prompt line with its command. It runs nothing: you read it, and press Enter.
errand-line() {
    emulate -L zsh
    local line
    [[ -n ${BUFFER//[[:space:]]/} ]] || return 0
    # What errand says goes below the sentence, and the prompt is drawn again after it.
    zle -I
    line=$(command AGENT_ROUTE --print --guess -- "$BUFFER" < /dev/null) || return 0
    [[ -n $line ]] || return 0
    BUFFER=$line
    CURSOR=${#BUFFER}
}
zle -N errand-line
bindkey -M emacs '^G' errand-line
bindkey -M viins '^G' errand-line
bindkey -M vicmd '^G' errand-line

(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }
