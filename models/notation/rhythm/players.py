"""The kinds of simulated player."""

from dataclasses import dataclass

from numpy.random import Generator


@dataclass(frozen=True)
class Player:
    """A way of playing.

    Attributes:
        rubato: 0 for a metronome, and about 1 for Romantic concert playing.
        hesitancy: 0 for a fluent player, and about 1 for a beginner at sight.
        looseness: Scales the random errors of timing and touch. 0 is a sequencer.
    """

    rubato: float
    hesitancy: float = 0.0
    looseness: float = 1.0

    @property
    def is_steady(self) -> bool:
        return self.rubato < 0.2 and not self.hesitancy


def draw_player(generator: Generator, steady_share: float, beginner_share: float) -> Player:
    """Return a steady player, a beginner or, for the remaining share, an expressive player."""
    uniform, choice = generator.uniform, generator.random()
    if choice < steady_share:
        looseness = uniform(0.1, 0.8) * (generator.random() < 0.9)
        return Player(uniform(0, 0.2) * min(3 * looseness, 1), 0.0, looseness)
    if choice < steady_share + beginner_share:
        return Player(uniform(0.05, 0.5), uniform(0.05, 1), uniform(0.5, 1.6))
    return Player(uniform(0.2, 1.35))
