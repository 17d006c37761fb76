"""The models that are offered to a newcomer."""

from dataclasses import dataclass

GB = 10**9


@dataclass(frozen=True, slots=True)
class Offer:
    name: str
    size: float  # of the download, roughly
    memory: float  # what a machine should have to run it beside other programs
    tools: bool = True


# The first that fits is the one recommended: quick enough without a GPU, and good at Chinese.
REGISTRY = (
    Offer("qwen3.5:4b", 3.4 * GB, 7.5 * GB),
    Offer("gemma4:26b", 18 * GB, 32 * GB),
    Offer("gemma4:e4b", 9.6 * GB, 16 * GB),
    Offer("qwen3.5:9b", 6.6 * GB, 15 * GB),
    Offer("qwen3.5:2b", 2.7 * GB, 5.5 * GB),
    Offer("qwen3.5:0.8b", 1.0 * GB, 0),
)
HUGGING_FACE = (
    Offer("hf:HuggingFaceTB/SmolLM2-1.7B-Instruct", 3.4 * GB, 4 * GB),
    Offer("hf:HuggingFaceTB/SmolLM2-135M-Instruct", 0.27 * GB, 0, tools=False),
)


def suitable(offers: tuple[Offer, ...], memory: float) -> list[Offer]:
    return [offer for offer in offers if offer.memory <= memory][:4]
