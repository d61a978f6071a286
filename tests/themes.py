"""A corpus with three planted topics, whose passages a careless display would run as code."""

import random

from llama_index.core.schema import TextNode

THEMES = {
    "sport": ["running", "goalkeeper", "referee", "stadium", "penalties", "trophy", "league", "striker"],
    "food": ["baking", "tomatoes", "pizza", "oven", "cheese", "recipes", "flour", "basil"],
    "law": ["voting", "policies", "senate", "ballot", "treaty", "minister", "statute", "court"],
}
SIZES = {"sport": 50, "food": 30, "law": 20}
MARKUP = r"""</script><img src=x onerror="document.title='run'"> $\b$ &"""


def themed_nodes(prefix=""):
    generator = random.Random(0)
    return [
        TextNode(id_=f"{theme}-{number}", text=prefix + " ".join(generator.choices(words, k=30)))
        for theme, words in THEMES.items()
        for number in range(SIZES[theme])
    ]
