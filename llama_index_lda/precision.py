"""The number format that the neural models run in."""

from llama_index_lda.extras import needs_extra

PRECISIONS = ("auto", "float32", "bfloat16")


def resolve_precision(precision: str = "auto") -> str:
    """Turn "auto" into bfloat16 where the processor has instructions for it. Emulated, it is the slower."""
    if precision not in PRECISIONS:
        raise ValueError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}.")
    if precision != "auto":
        return precision
    with needs_extra("ask"):
        import torch

    return "bfloat16" if torch.cpu.get_capabilities().get("avx512_bf16") else "float32"
