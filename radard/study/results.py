"""What a study finds. `radard study --json` prints a Study as it stands here."""

from msgspec import Struct, field

from radard.classify.cnn.description import Epoch
from radard.study.advice import Advice

# The set of all clips, beside sets such as "distance 20 cm".
EVERY_CLIP = "all"


class Accuracy(Struct):
    accuracy: float
    # The standard deviation of the trials' accuracies.
    spread: float
    trials: int
    # Counts over all trials; a row is the gesture made, and a column the one named.
    confusion: list[list[int]]
    # For each tag, such as distance, the accuracy on the clips with each of its values.
    by_tag: dict[str, dict[str, float]]


class MethodResult(Accuracy, omit_defaults=True):
    """The score on random splits, and more."""

    # By "person" and by "recording".
    held_out: dict[str, Accuracy] = field(default_factory=dict)
    by_components: dict[int, float] = field(default_factory=dict)
    # For each set of clips, the accuracy after each number of examples of a gesture.
    by_examples: dict[str, dict[int, float]] = field(default_factory=dict)
    # For each set of clips, how a network learned it.
    by_epoch: dict[str, tuple[Epoch, ...]] = field(default_factory=dict)


class Study(Struct):
    clips: int
    recordings: int
    # What the recordings say of themselves.
    origin: list[str]
    labels: list[str]
    counts: list[int]
    test_share: float
    window_s: float
    methods: dict[str, MethodResult]
    correlations: list[list[float]]
    advice: Advice
