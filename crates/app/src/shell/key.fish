# Replaces the sentence on the prompt line with its command. It runs nothing: you read it, and press Enter.
function errand-line
    set -l sentence (commandline | string collect)
    string match -qr '\S' -- "$sentence"; or return 0
    # What errand says goes below the sentence, and a prompt of several lines is drawn again after it.
    echo
    set -l line (command AGENT_ROUTE --print --guess -- "$sentence" </dev/null | string collect)
    string repeat -N -n (math max 0, (count (fish_prompt)) - 1) \n
    test -n "$line"; and commandline --replace -- $line
    commandline -f repaint
end
bind \cg errand-line
bind -M insert \cg errand-line
