"""Small networks with known equilibria. A link's time is a0 + a1 * flow + a2 * flow**2 + ..."""

from nashflow.roads.examples._tables import Example, columns

_NODES, _DEMAND = "node x y", "origin destination volume"


def pigou() -> Example:
    """Pigou, The Economics of Welfare (1920)."""
    return Example(
        columns("id from to a0 a1", [("wide", "s", "t", 1, 0), ("narrow", "s", "t", 0, 1)]),
        columns(_NODES, [("s", 0, 0), ("t", 1, 0)]),
        columns(_DEMAND, [("s", "t", 1)]),
    )


def braess() -> Example:
    """Braess, Über ein Paradoxon aus der Verkehrsplanung (1968)."""
    links = [("s", "a", 0, 10), ("a", "t", 50, 1), ("s", "b", 50, 1), ("b", "t", 0, 10)]
    links.append(("a", "b", 10, 1))
    return Example(
        columns("id from to a0 a1", [(f"{link[0]}-{link[1]}", *link) for link in links]),
        columns(_NODES, [("s", 0, 0), ("a", 2, 1), ("b", 2, -1), ("t", 4, 0)]),
        columns(_DEMAND, [("s", "t", 6)]),
    )


def seven_node() -> Example:
    """The noisy-routing simulation of Walid Krichene's MWRouting."""
    terms = {  # constant, coefficient and degree, before a common factor of 0.7
        (0, 1): (2.5, 1, 2),
        (0, 4): (0, 1 / 2, 1),
        (2, 3): (1, 1, 1),
        (2, 4): (1 / 2, 0, 1),
        (4, 5): (0, 3, 2),
        (4, 6): (0, 1, 3),
        (5, 1): (0, 1 / 3, 1),
        (5, 3): (0, 1 / 4, 1),
        (6, 1): (0, 1 / 2, 2),
        (6, 3): (0, 1, 1),
    }
    links = [
        (
            f"{tail}-{head}",
            tail,
            head,
            0.7 * constant,
            *(0.7 * a * (k == degree) for k in (1, 2, 3)),
        )
        for (tail, head), (constant, a, degree) in terms.items()
    ]
    places = [(0, 2), (6, 2), (0, -2), (6, -2), (2, 0), (4, 1), (4, -1)]
    return Example(
        columns("id from to a0 a1 a2 a3", links),
        columns(_NODES, [(node, *place) for node, place in enumerate(places)]),
        columns(_DEMAND, [(0, 1, 1), (2, 3, 1)]),
    )
