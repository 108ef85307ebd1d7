"""Write the default local model into a folder as a Llama checkpoint with a Modelfile, for `ollama create`.

Ollama imports Llama weights but not Granite's. A dense Granite differs only by four constant multipliers and a fused
gate, so folding the constants into the weights gives a Llama that computes the same logits.

usage: granite_as_llama.py FOLDER
"""

import json
import math
import shutil
import sys
from pathlib import Path
from typing import Any

import huggingface_hub
import ml_dtypes  # noqa: F401  (it adds bfloat16 to numpy)
import numpy
from safetensors.numpy import load_file, save_file

MODEL = "ibm-granite/granite-4.0-350m"
REVISION = "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"

# The tags are the model's own. Ollama finds the shape of a call by reading the branch for `.ToolCalls`.
MODELFILE = '''FROM .
PARAMETER stop <|end_of_text|>
TEMPLATE """<|start_of_role|>system<|end_of_role|>{{ .System }}
{{- if .Tools }}

<tools>
{{ range .Tools }}{{ json . }}
{{ end }}</tools>

Write each call in this form:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>
{{- end }}<|end_of_text|>
{{- range .Messages }}
{{- if eq .Role "tool" }}
<|start_of_role|>user<|end_of_role|>
<tool_response>
{{ .Content }}
</tool_response><|end_of_text|>
{{- else if ne .Role "system" }}
<|start_of_role|>{{ .Role }}<|end_of_role|>{{ .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|end_of_text|>
{{- end }}
{{- end }}
<|start_of_role|>assistant<|end_of_role|>"""
'''


def llama_weights(granite: dict[str, numpy.ndarray], config: dict[str, Any]) -> dict[str, numpy.ndarray]:
    head_size = config["hidden_size"] // config["num_attention_heads"]
    scales = {
        "embed_tokens": config["embedding_multiplier"],
        "q_proj": config["attention_multiplier"] * math.sqrt(head_size),
        "o_proj": config["residual_multiplier"],
        "down_proj": config["residual_multiplier"],
        "lm_head": 1 / config["logits_scaling"],
    }
    renamed = {"lm_head.weight": granite["model.embed_tokens.weight"]}
    for name, values in granite.items():
        if "shared_mlp.input_linear" in name:
            for part, half in zip(["mlp.gate_proj", "mlp.up_proj"], numpy.split(values, 2), strict=True):
                renamed[name.replace("shared_mlp.input_linear", part)] = half
        else:
            renamed[name.replace("shared_mlp.output_linear", "mlp.down_proj")] = values
    return {
        name: (values.astype(numpy.float32) * scales.get(name.split(".")[-2], 1)).astype(numpy.float16)
        for name, values in renamed.items()
    }


def main(folder: Path) -> None:
    def fetch(name: str) -> str:
        return huggingface_hub.hf_hub_download(MODEL, name, revision=REVISION)

    config = json.loads(Path(fetch("config.json")).read_text())
    save_file(llama_weights(load_file(fetch("model.safetensors")), config), folder / "model.safetensors")
    config |= {"architectures": ["LlamaForCausalLM"], "intermediate_size": config["shared_intermediate_size"]}
    (folder / "config.json").write_text(json.dumps(config))
    for name in ["tokenizer.json", "tokenizer_config.json"]:
        shutil.copyfile(fetch(name), folder / name)
    (folder / "Modelfile").write_text(MODELFILE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
