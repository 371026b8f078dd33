"""The score doubts some gestures always, such as one slow stroke. A user's own must be heard all the same."""

import statistics
from collections.abc import Sequence

from radard.learning.training.examples import Example
from radard.learning.training.templates import make_templates
from radard.recognition.clips import WholeMatcher, score_match
from radard.recognition.model import SCORE_PART, shipped_parts
from radard.recognition.score import read_score

# In log odds: where a gesture's typical example should lie, and the most that is added to bring it there.
TYPICAL_LOG_ODDS = 2.0
MOST_LEEWAY = 2.5
# So many examples are tried, each against a template of up to so many others.
TRIED = 7
TEMPLATE_EXAMPLES = 12


def leeway(examples: Sequence[Example]) -> float:
    """The log odds to add to the templates of these examples of one gesture."""
    score, found = read_score(shipped_parts()[SCORE_PART]), []
    for example in examples[:: 1 + len(examples) // (TRIED + 1)] if len(examples) > 1 else ():
        others = [each.steps for each in examples if each is not example][:TEMPLATE_EXAMPLES]
        (match,) = WholeMatcher(make_templates(example.label, others, 1)).matches(example.steps.embeddings)
        found.append(score_match(score, match, example.around, example.stop, example.motion.frames))
    return min(max(TYPICAL_LOG_ODDS - statistics.median(found), 0.0), MOST_LEEWAY) if found else 0.0
