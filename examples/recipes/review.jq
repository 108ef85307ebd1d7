# Lets a decision through only if it meets this policy. Any other is declined, with its commands kept as the guess,
# so `exec` still writes one line for each request.

def acceptable:
  (.confidence // 1) >= 0.9
  and all(.commands[]; .method != "share_photo" or (.params.contact | IN("Mum", "Dad")));

if .status != "ok" or acceptable then .
else . + {status: "declined", reason: "unsure", guess: .commands, commands: []}
end
