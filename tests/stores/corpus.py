"""A small corpus with subjects, an embedder that needs no download, and brute-force answers."""

import uuid
import zlib
from functools import cache

import numpy as np
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.schema import NodeRelationship, RelatedNodeInfo, TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters

DIMENSIONS = 32
FIT = {"num_topics": 6, "chains": 1, "sweeps": 30}
SUBJECTS = [
    "goal ball striker keeper league match referee stadium coach penalty corner season",
    "vote senate policy ballot law mayor party treaty court budget minister reform",
    "pizza oven flour basil sauce cheese dough olive garlic pasta pepper onion",
    "planet orbit comet star galaxy telescope moon rocket gravity nebula crater eclipse",
    "violin piano chord melody opera drum choir tempo guitar flute concert rhythm",
    "river forest valley glacier desert canyon island volcano meadow lake cliff marsh",
]
QUESTIONS = [
    "striker penalty referee",
    "senate budget vote",
    "basil dough oven",
    "comet orbit",
    "piano near a lake",
]
AWKWARD = [
    "it's",
    'say "hi"',
    "a,b",
    "back\\slash",
    "end\\",
    "x') OR ('1'='1",
    '"] or id != "',
    "50%_ :x",
    "l\nf",
    "é漢",
]


@cache
def word_vector(word):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(DIMENSIONS)


def embed(text):
    vector = sum(map(word_vector, text.lower().split()))
    return (vector / np.linalg.norm(vector)).tolist()


class WordEmbedding(BaseEmbedding):
    """A random projection of the word counts."""

    def _get_text_embedding(self, text):
        return embed(text)

    def _get_query_embedding(self, query):
        return embed(query)

    async def _aget_query_embedding(self, query):
        return embed(query)


def id_of(name):
    """Qdrant takes only UUIDs."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(name)))


def make_node(node_id, text, document="extra", tenant="t0", year=2000):
    metadata = {"tenant": tenant, "year": year}
    return TextNode(
        id_=node_id,
        text=text,
        embedding=embed(text),
        metadata=metadata,
        excluded_embed_metadata_keys=list(metadata),
        relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=document)},
    )


def make_nodes(count=300):
    """Node n alone has the word `tag<n>`. One node in 25 is the tenant "rare"'s."""
    rng = np.random.default_rng(0)
    return [
        make_node(
            id_of(n),
            " ".join([*rng.choice(SUBJECTS[n % len(SUBJECTS)].split(), rng.integers(6, 14)), f"tag{n}"]),
            document=f"doc{n // 2}",
            tenant="rare" if n % 25 == 0 else f"t{n % 4}",
            year=2000 + n % 7,
        )
        for n in range(count)
    ]


def vectors_of(nodes):
    return np.array([node.embedding for node in nodes], dtype=np.float32)


def cosines(question, nodes):
    """By node id, best first."""
    pairs = zip([node.node_id for node in nodes], (vectors_of(nodes) @ embed(question)).tolist(), strict=True)
    return dict(sorted(pairs, key=lambda pair: -pair[1]))


def where(key, value, operator="=="):
    return MetadataFilter(key=key, value=value, operator=operator)


def group(*parts, condition="and"):
    return MetadataFilters(filters=list(parts), condition=condition)


# Each filter beside what it means.
FILTERS = {
    "equal": (group(where("tenant", "t1")), lambda tenant, year: tenant == "t1"),
    "narrow": (group(where("tenant", "rare")), lambda tenant, year: tenant == "rare"),
    "nobody": (group(where("tenant", "nobody")), lambda tenant, year: False),
    "empty": (group(), lambda tenant, year: True),
    "in": (group(where("tenant", ["t2", "rare"], "in")), lambda tenant, year: tenant in {"t2", "rare"}),
    "and": (
        group(where("tenant", "t1"), where("year", 2003, ">")),
        lambda tenant, year: tenant == "t1" and year > 2003,
    ),
    "or": (
        group(where("tenant", "rare"), where("year", 2001), condition="or"),
        lambda tenant, year: tenant == "rare" or year == 2001,
    ),
    "nested": (
        group(group(where("tenant", "t1"), where("tenant", "t2"), condition="or"), where("year", 2002, "<")),
        lambda tenant, year: tenant in {"t1", "t2"} and year < 2002,
    ),
    "not": (group(where("tenant", "t1"), condition="not"), lambda tenant, year: tenant != "t1"),
    "neither": (
        group(where("tenant", "t1"), where("year", 2001), condition="not"),
        lambda tenant, year: tenant != "t1" and year != 2001,
    ),
}
# The store's own translation raises ValueError on these.
REFUSED = {"chroma": {"not", "neither"}, "postgres": {"not", "neither"}}


def is_refused(backend, filter_name):
    return filter_name in REFUSED.get(backend.name.split("-")[0], ())
