"""Where a hero can go in a level, and what it can gather on one way through."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench import Array, UserError
from workbench_olgen.games.tile_game.hero import Hero
from workbench_olgen.games.tile_game.kernels import graphs, moves
from workbench_olgen.games.tile_game.kernels.places import REST, STAND
from workbench_olgen.jit import announce_compile

_MOVES_PER_NODE = 24
_MOST_NODES = 4_000_000
# Where a thing can be touched from several regions, the best tours into each region are kept.
_KEPT_TOURS = 8
_HANDICAP = 10_000  # for each row, in steps


class Tour(NamedTuple):
    """A way through regions that ends in `region`. `gathered` has a bit for each thing."""

    gathered: int
    region: int
    before: "Tour | None"


def lacking(bits: int, things: Array) -> list[bool]:
    """For each of the cells that are true in `things`, whether its bit is unset."""
    return [not bits >> number & 1 for number in range(np.count_nonzero(things))]


def empty_graph(cells: int, nodes: int) -> moves.Graph:
    def integers(count: int) -> Array:
        return np.empty(count, np.int32)

    return moves.Graph(
        *(np.empty(nodes, np.int64) for _ in range(3)),
        *map(integers, (nodes, nodes + 1, nodes * _MOVES_PER_NODE, cells)),
        reach=np.empty(cells, bool),
        tally=np.empty(3, np.int64),
    )  # type: ignore[misc]


class Routes:
    """All the moves from some cells, with some keys. Arrays over nodes have the shape (nodes,).

    A *region* is a strongly connected component: the hero can go to and fro between its nodes.
    No move leads to a region with a higher number.
    """

    def __init__(self, hero: Hero, places: Array, cells: Array, keys: Array | int = 0) -> None:
        """`cells` are flat indices."""
        announce_compile(moves.explore, "the solver")
        self.hero, self.places, self._flight = hero, places, hero.flight()
        sources = np.empty((len(cells), 2), np.int64)
        sources[:, 0], sources[:, 1] = cells, keys
        room = min(places.size + len(sources), _MOST_NODES)
        while True:
            graph = self._graph = empty_graph(places.size, room)
            moves.explore(graph, places, hero.arcs, self._flight, sources)
            nodes, count, outcome = graph.tally.tolist()
            if outcome != moves.FULL:
                break
            if room >= _MOST_NODES:
                raise UserError(
                    f"The hero has over {_MOST_NODES:,} states in this level. Solve it in parts, "
                    "or use fewer kinds of key."
                )
            room = min(4 * room, _MOST_NODES)
        self.cell, self.keys = graph.cell[:nodes], graph.keys[:nodes]
        self._first, self._target = graph.first[: nodes + 1], graph.target[:count]
        self.sources = np.unique(self._target[: self._first[0]])
        self.resting, self.standing = (self.at(places) & bit != 0 for bit in (REST, STAND))

    def at(self, values: Array) -> Array:
        """For each node, the value in the cell of its feet."""
        return np.asarray(values.ravel()[self.cell])

    def under(self, values: Array) -> Array:
        """The values in the cells of each node's body: (the hero's height, nodes)."""
        rows = np.arange(self.hero.height)[:, None]
        return np.asarray(values.ravel()[self.cell - rows * self.places.shape[1]])

    @cached_property
    def reach(self) -> Array:
        """Bool in the level's shape: the cells that the hero can touch."""
        feet = self._graph.reach.reshape(self.places.shape)
        reach = feet.copy()
        for above in range(1, self.hero.height):
            reach[:-above] |= feet[above:]
        return reach

    @cached_property
    def region(self) -> Array:
        region, scratch = np.empty(len(self.cell), np.int32), self._scratch(5)
        graphs.find_components(self._first, self._target, region, scratch)
        return region

    @cached_property
    def regions(self) -> int:
        return int(self.region.max(initial=-1)) + 1

    @cached_property
    def _links(self) -> list[list[int]]:
        """The pairs of regions that a move links, in the order of the region that it leaves."""
        links, last = np.empty((len(self._target), 2), np.int32), self._scratch(1)[0]
        order = np.argsort(self.region)
        count = graphs.link_components(self._first, self._target, self.region, order, last, links)
        return list(links[:count].tolist())

    def numbered(self, things: Array) -> Array:
        """As `under`, the number of each of the cells that are true in `things`, or else -1."""
        numbers = np.full(things.shape, -1)
        numbers[things] = np.arange(np.count_nonzero(things))
        return self.under(numbers)

    def held(self, numbered: Array) -> list[int]:
        """For each region, a bit for each number that one of its nodes has."""
        held = [0] * self.regions
        body, nodes = np.nonzero(numbered >= 0)
        for region, number in zip(
            self.region[nodes].tolist(), numbered[body, nodes].tolist(), strict=True
        ):
            held[region] |= 1 << number
        return held

    def ahead(self, held: Sequence[int]) -> list[int]:
        """For each region, all that is held in those to which it leads, and in itself."""
        ahead = list(held)
        for here, there in self._links:
            ahead[here] |= ahead[there]
        return ahead

    def following(self, nodes: Array) -> Array:
        """For each node, whether one that is true in `nodes` leads to it."""
        reached = np.bincount(self.region[nodes], minlength=self.regions).tolist()
        for here, there in reversed(self._links):
            reached[there] |= reached[here]
        return np.array(reached, bool)[self.region]

    def tours(
        self, held: Sequence[int], ends: Iterable[int], backwards: bool = False
    ) -> list[list[Tour]]:
        """For each region, the tours to it from the regions `ends`, those that gather most first.
        `backwards`, they are those from it to `ends`."""
        tours: list[list[Tour]] = [[] for _ in held]
        for region in set(ends):
            tours[region] = [Tour(held[region], region, None)]
        for a, b in self._links if backwards else reversed(self._links):
            here, there = (b, a) if backwards else (a, b)
            for tour in tours[here]:
                gathered, known = tour.gathered | held[there], tours[there]
                if not any(gathered & ~other.gathered == 0 for other in known):
                    known = [other for other in known if other.gathered & ~gathered]
                    known.append(Tour(gathered, there, tour))
                    known.sort(key=lambda each: -each.gathered.bit_count())
                    tours[there] = known[:_KEPT_TOURS]
        return tours

    def gathered(self, tours: Sequence[Sequence[Tour]]) -> Array:
        """For each node, the number of things on its region's best tour, or -1 if it has none."""
        counts = [each[0].gathered.bit_count() if each else -1 for each in tours]
        return np.array(counts, int)[self.region]

    @cached_property
    def moves(self) -> tuple[Array, Array]:
        """The cell that each move leaves, and the one that it enters."""
        counts = np.diff(self._first, prepend=0)
        return np.repeat(np.append(0, self.cell), counts), self.cell[self._target]

    @cached_property
    def cost(self) -> Array:
        """Of each move. A jump costs more than walking as far, so a way looks like a player's."""
        apart = sum(map(np.abs, self.hero.offsets(*self.moves, self.places.shape[1])))
        return np.where(apart < 2, apart, 2 * apart)

    def way(self, sources: Array, wanted: Array) -> Array:
        """The nodes of a cheapest way to one that is true in `wanted`. Of `sources` it takes the
        lowest that will do, since a hero begins on the ground and not on the roof."""
        scratch, rows = self._scratch(3), self.cell[sources] // self.places.shape[1]
        handicaps = (rows.max() - rows) * _HANDICAP * self.hero.movement.gravity
        count = graphs.nearest(
            self._first, self._target, self.cost, sources, handicaps, wanted, scratch
        )
        return scratch[2, :count][::-1].copy()

    def path(self, nodes: Array) -> Array:
        """The rows and columns that the feet pass along these nodes: (points, 2)."""
        arcs = self.hero.arcs
        cells = np.empty(len(nodes) * len(arcs.heights), np.int64)
        cells = cells[: moves.trace(self._graph, self.places, arcs, self._flight, nodes, cells)]
        return np.stack(np.divmod(cells[np.diff(cells, prepend=-1) != 0], self.places.shape[1]), 1)

    def _scratch(self, rows: int) -> Array:
        return np.empty((rows, len(self.cell)), np.int64)
