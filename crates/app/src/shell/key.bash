# Replaces the sentence on the prompt line with its command. It runs nothing: you read it, and press Enter.
errand-line() {
    local line
    [[ -n ${READLINE_LINE//[[:space:]]/} ]] || return 0
    line=$(command AGENT_ROUTE --print --guess -- "$READLINE_LINE" < /dev/null) || return 0
    [[ -n $line ]] || return 0
    READLINE_LINE=$line
    READLINE_POINT=${#line}
}
if [[ -o emacs || -o vi ]]; then
    bind -m emacs -x '"\C-g": errand-line'
    bind -m vi-insert -x '"\C-g": errand-line'
    bind -m vi-command -x '"\C-g": errand-line'
fi
