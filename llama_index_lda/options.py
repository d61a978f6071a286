"""The settings that users pass, with their defaults and ranges."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Method = Literal["likelihood", "cosine"]

_OPTIONS_OF_METHOD = {
    "likelihood": ("num_candidates", "lexical_weight", "topic_weight"),
    "cosine": ("threshold",),
}


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class FitOptions(_Options):
    """How the topic model is fitted. What is left as None is sized by the corpus."""

    num_topics: int | None = Field(None, ge=1, le=4000)
    chains: int | None = Field(None, ge=1, le=16)
    sweeps: int | None = Field(None, ge=1)
    alpha: float = Field(0.05, gt=0)
    beta: float = Field(0.01, gt=0)
    seed: int = Field(1, ge=0)
    n_jobs: int | None = Field(None, ge=1)


class RankOptions(_Options):
    """How nodes are chosen and ordered."""

    method: Method = "likelihood"
    threshold: float = Field(0.5, ge=0, le=1)
    num_candidates: int = Field(50, ge=1)
    lexical_weight: float = Field(1.0, ge=0)
    topic_weight: float = Field(0.3, ge=0, lt=1)

    @model_validator(mode="after")
    def _refuse_idle_options(self) -> Self:
        for method, names in _OPTIONS_OF_METHOD.items():
            for name in self.model_fields_set.intersection(names):
                if method != self.method:
                    raise ValueError(
                        f"{name} has no effect with method={self.method!r}. "
                        f"Drop it, or pass method={method!r}."
                    )
        return self

    def in_effect(self) -> dict[str, Any]:
        return self.model_dump(include={"method", *_OPTIONS_OF_METHOD[self.method]})


def split_arguments(arguments: Mapping[str, Any], *groups: Collection[str]) -> list[dict[str, Any]]:
    """Deal keyword arguments out to the groups that know them, and refuse any other."""
    known = [name for group in groups for name in group]
    for name in arguments:
        if name not in known:
            guesses = get_close_matches(name, known, n=1)
            way_out = f"Did you mean {guesses[0]!r}?" if guesses else f"Choose from {', '.join(known)}."
            raise TypeError(f"Unknown argument {name!r}. {way_out}")
    return [{name: value for name, value in arguments.items() if name in group} for group in groups]
