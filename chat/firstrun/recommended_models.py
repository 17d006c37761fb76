"""The models to recommend when none is installed."""

from dataclasses import dataclass

GB = 10**9


@dataclass(frozen=True, slots=True)
class RecommendedModel:
    name: str
    size: float  # of the download, roughly
    memory: float  # what a machine should have to run it beside other programs
    tools: bool = True


# The first that fits is the default: quick enough without a GPU, and good at Chinese.
REGISTRY = (
    RecommendedModel("qwen3.5:4b", 3.4 * GB, 7.5 * GB),
    RecommendedModel("gemma4:26b", 18 * GB, 32 * GB),
    RecommendedModel("gemma4:e4b", 9.6 * GB, 16 * GB),
    RecommendedModel("qwen3.5:9b", 6.6 * GB, 15 * GB),
    RecommendedModel("qwen3.5:2b", 2.7 * GB, 5.5 * GB),
    RecommendedModel("qwen3.5:0.8b", 1.0 * GB, 0),
)
HUGGING_FACE = (
    RecommendedModel("hf:HuggingFaceTB/SmolLM2-1.7B-Instruct", 3.4 * GB, 4 * GB),
    RecommendedModel("hf:HuggingFaceTB/SmolLM2-135M-Instruct", 0.27 * GB, 0, tools=False),
)
# For an Ollama that converts no safetensors. Each is taken from its maker's NAME-GGUF.
HUGGING_FACE_GGUF = (
    RecommendedModel("hf:HuggingFaceTB/SmolLM2-1.7B-Instruct", 1.1 * GB, 3 * GB),
    RecommendedModel("hf:HuggingFaceTB/SmolLM2-360M-Instruct", 0.39 * GB, 0, tools=False),
)


def models_that_fit(models: tuple[RecommendedModel, ...], memory: float) -> list[RecommendedModel]:
    return [model for model in models if model.memory <= memory][:4]
