"""Seeded damage to the content and to the bytes of a file."""

import copy
import random

ODD_VALUES = [
    None,
    True,
    0,
    -1,
    2,
    0.5,
    1e308,
    -1e308,
    10**400,
    "",
    " ",
    "x",
    "kind",
    "\0",
    "(",
    [],
    [[]],
    ["x"],
    [1],
    {},
]
ODD_VALUES += [{"x": 1}, {"x": {}}, [{}], "yes", "class", "monotone", "x > y", 5e-324]


def _places(node):
    for key, child in list(node.items() if isinstance(node, dict) else enumerate(node)):
        yield node, key
        if isinstance(child, dict | list):
            yield from _places(child)


def damaged_contents(content, count):
    """Copies with a part or two dropped, renamed, repeated, or replaced by an odd value or another part."""
    rng = random.Random(0)
    for _ in range(count):
        damaged = copy.deepcopy(content)
        for _ in range(rng.choice([1, 1, 2])):
            (node, key), (other, other_key) = rng.choices(list(_places(damaged)), k=2)
            match rng.randrange(6), node:
                case 0, _:
                    del node[key]
                case 1, dict():
                    node[str(other_key)] = node.pop(key)
                case 1, list():
                    node.append(copy.deepcopy(node[key]))
                case 2, _:
                    node[key] = copy.deepcopy(other[other_key])
                case _:
                    node[key] = copy.deepcopy(rng.choice(ODD_VALUES))
        yield damaged


def damaged_bytes(content, count):
    rng = random.Random(0)
    for _ in range(count):
        start, other = rng.randrange(len(content)), rng.randrange(len(content))
        patch = rng.choice(
            [b"", rng.randbytes(2), content[other : other + 9], bytes([rng.choice(b"\"'[]{}\\\n\r#.,=-e")])]
        )
        yield content[:start] + patch + content[start + rng.choice([0, 0, 1, 1, 5, len(content)]) :]
