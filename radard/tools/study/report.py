"""A study as one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Iterator
from html import escape

from matplotlib.figure import Figure

from radard.progress import progress
from radard.tools.plot.draw import style
from radard.tools.study import figures, spectrograms
from radard.tools.study.dataset import StudyData
from radard.tools.study.results import EVERY_CLIP, Study
from radard.tools.study.similarity import ALIKE
from radard.tools.study.tables import Rows, method_notes, method_rows, overview, tag_tables

DOTS_PER_INCH = 150
HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>radard study</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 66rem; margin: auto; padding: 1rem; color: #222;
  background: white; overflow-wrap: break-word }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
img { max-width: 100%; height: auto; vertical-align: top }
summary { cursor: pointer; padding: .3rem 0 }
.table { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .2rem .8rem; border-bottom: 1px solid #ddd; text-align: right }
.text { text-align: left }
</style>
<h1>Gesture study</h1>"""


def render(study: Study, data: StudyData) -> str:
    with style():
        sections = (_summary(study), _gestures(study, data), _confusions(study), _curves(study))
        return "\n".join(progress((part for section in sections for part in section), "Report"))


def _summary(study: Study) -> Iterator[str]:
    yield HEAD
    yield from (f"<p>{escape(text)}</p>" for text in (overview(study), " ".join(study.origin)) if text)
    yield "<h2>Advice</h2><ul>"
    yield from (f"<li>{escape(sentence)}</li>" for sentence in study.advice.sentences)
    yield "</ul><h2>Methods</h2>"
    yield _table(method_rows(study), text_columns=2)
    yield from (f"<p>{escape(note)}</p>" for note in method_notes(study))
    yield _image(figures.accuracy_bars(study), "The accuracy of each method")
    for caption, rows in tag_tables(study):
        yield f"<p>{escape(caption)}</p>{_table(rows, text_columns=1)}"


def _gestures(study: Study, data: StudyData) -> Iterator[str]:
    yield "<h2>Gestures</h2><p>A typical clip of each, as a spectrogram with its envelopes.</p>"
    yield _image(figures.gallery(data, spectrograms.short_stft), "A spectrogram of each gesture")
    for title, transform in (
        ("The same clips through a 1 s frame moved by 0.1 s", spectrograms.long_stft),
        ("The same clips as wavelet scalograms", spectrograms.scalogram),
    ):
        yield _folded(title, _image(figures.gallery(data, transform), title))
    yield f"<p>Canonical correlations, in hundredths. Gestures from {100 * ALIKE:.0f} up look alike.</p>"
    yield _image(figures.matrix(study.correlations, study.labels), "Correlations between gestures")


def _confusions(study: Study) -> Iterator[str]:
    yield "<h2>Confusions</h2><p>What each gesture was taken for in the random trials, in percent.</p>"
    for rank, (name, _, accuracy, *_) in enumerate(method_rows(study)[1:]):
        picture = _image(
            figures.confusion(study.methods[name].confusion, study.labels), f"Confusions of {name}"
        )
        yield _folded(f"{name}: {accuracy}", picture, shown=not rank)


def _curves(study: Study) -> Iterator[str]:
    results, across = study.methods, "examples of each gesture"
    if taught := {name: result.by_examples for name, result in results.items() if result.by_examples}:
        yield "<h2>How many examples</h2>"
        overall = {name: curves[EVERY_CLIP] for name, curves in taught.items()}
        yield _image(figures.accuracy_curves(overall, across, logarithmic=True), "Accuracy by examples")
        for name, curves in taught.items():
            if len(curves) > 1:
                title = f"{name}, on each set of clips"
                yield _folded(title, _image(figures.accuracy_curves(curves, across, logarithmic=True), title))
    if swept := {name: result.by_components for name, result in results.items() if result.by_components}:
        yield "<h2>How many components</h2>"
        yield _image(
            figures.accuracy_curves(swept, "components", logarithmic=False), "Accuracy by components"
        )
    for name, result in results.items():
        if result.by_epoch:
            yield f"<h2>How {name} learned</h2><p>Solid lines are validation, and dotted lines training.</p>"
            yield _image(figures.epoch_curves(result.by_epoch), f"Learning curves of {name}")


def _table(rows: Rows, text_columns: int) -> str:
    def line(tag: str, cells: list[str]) -> str:
        opening = [f'<{tag} class="text">'] * text_columns + [f"<{tag}>"] * (len(cells) - text_columns)
        return "<tr>" + "".join(f"{o}{escape(cell)}</{tag}>" for o, cell in zip(opening, cells, strict=True))

    body = "".join(line("td", cells) for cells in rows[1:])
    return f'<div class="table" tabindex="0"><table>{line("th", rows[0])}{body}</table></div>'


def _image(figure: Figure, meaning: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=DOTS_PER_INCH)
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return f'<img alt="{escape(meaning)}" width="{96 * figure.get_figwidth():.0f}" src="{source}">'


def _folded(title: str, content: str, shown: bool = False) -> str:
    return f"<details{' open' if shown else ''}><summary>{escape(title)}</summary>{content}</details>"
