import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from radard import subscribe
from radard.cli.main import COMMANDS, main
from radard.recordings.sigmf import write_sigmf
from tests.rig.echoes import act, spaced
from tests.rig.needs import RADARD, radard

LABELS = ["tap_in", "tap_out", "double_tap"]


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    return write_sigmf(
        tmp_path_factory.mktemp("take") / "take", act(spaced([*LABELS * 3, "zigzag"]), spread=0.1)
    )


@pytest.fixture(scope="module")
def model(take):
    path = take.with_name("own.model")
    assert radard("train", take.parent, "--method", "knn", "--output", path).stdout == ""
    return path


def lines(*args):
    return [json.loads(line) for line in radard(*args, "--json").stdout.splitlines()]


def test_replay_prints_the_gesture_payloads(take, model):
    events = lines("replay", take, "--model", model)
    assert [event["gesture"] for event in events] == LABELS * 3
    assert [event["seq"] for event in events] == list(range(1, 10))
    assert set(events[0]) == {
        "sensor",
        "gesture",
        "confidence",
        "start_s",
        "end_s",
        "emitted_s",
        "strength_db",
        "group",
        "uptime_s",
        "time",
        "seq",
        "run",
        "v",
    }


def test_replay_prints_windows_and_rejections_on_request(take, model):
    assert {line["gesture"] for line in lines("replay", take, "--model", model, "--windows")} == {
        *LABELS,
        "none",
    }
    assert (
        "rejected: unknown" in radard("replay", take, "--model", model, "--rejected").stdout.splitlines()[-1]
    )


def test_replay_feeds_a_real_subscriber(take, model, tmp_path):
    address = f"ipc://{tmp_path}/events"
    with subscribe(address) as subscription, subscribe(address, "status/") as statuses:
        radard("replay", take, "--model", model, "--publish", "--bind", address, "--speed", 50)
        assert [subscription.receive(10).gesture for _ in range(9)] == LABELS * 3
        assert statuses.receive(10).state == "ok"


def test_classify_names_every_span_even_one_it_would_reject(model, tmp_path):
    recording = act([1.5, "tap_out", 3.0, "tap_in", 1.0])
    first, second = (replace(span, label=None) for span in recording.annotations)
    still = replace(first, start=first.stop + 2000, stop=first.stop + 4000)
    path = write_sigmf(tmp_path / "spans", replace(recording, annotations=(first, still, second)))
    answers = lines("classify", path, "--model", model)
    assert [answer["gesture"] for answer in answers[::2]] == ["tap_out", "tap_in"]
    assert answers[1]["gesture"] in LABELS
    assert [bool(answer["reason"]) for answer in answers] == [False, True, False]


def test_evaluate_reports_figures_and_confusion(take, model):
    (report,) = lines("evaluate", take, "--model", model)
    assert (report["precision"], report["recall"], report["false_events_per_hour"]) == (1, 1, 0)
    assert report["confusion"]["tap_in"] == {"double_tap": 0, "tap_in": 3, "tap_out": 0, "none": 0}
    assert "9 right of 9" in radard("evaluate", take, "--model", model).stdout


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["replay", "absent.wav", "--model", "taps"], "absent.wav"),
        (["replay", "{take}", "--model", "shapes"], "receiver"),
        (["replay", "{take}", "--model", "{take}"], "not a radard model"),
        (["replay", "{take}", "--model", "{model}", "--sensitivity", "2"], "goes from 0 to 1"),
        (["replay", "{take}", "--model", "{model}", "--speed", "-1"], "--speed"),
        (["train", "{take}", "--output", "{model}"], "--force"),
        (["train", "{take}", "--output", "{model}.d/new.model"], "does not exist"),
    ],
)
def test_a_mistake_gets_one_short_message(take, model, capsys, args, words):
    assert main([arg.format(take=take, model=model) for arg in args]) == 1
    output = capsys.readouterr()
    assert (output.out, len(output.err.splitlines())) == ("", 1)
    assert words in output.err


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: radard {command}" in capsys.readouterr().out


def test_an_hour_takes_no_more_memory_than_three_minutes(model, tmp_path):
    minute = act([1.5, *["tap_in", 5.4] * 10])

    def peak_megabytes(minutes):
        recording = replace(minute, samples=np.tile(minute.samples, (minutes, 1)), annotations=())
        path = write_sigmf(tmp_path / str(minutes), recording)
        # A child inherits its parent's peak, so a small shell stands between them.
        script = '"$@" >/dev/null & while grep VmHWM /proc/$!/status; do sleep 0.02; done; wait $!'
        done = subprocess.run(
            ["sh", "-c", script, "sh", *RADARD, "replay", path, "--model", model],
            capture_output=True,
            check=True,
        )
        return int(done.stdout.split()[-2]) / 1024

    # Three minutes fill every buffer. Only the hour shows a progress bar, whose import takes 3 MB.
    assert peak_megabytes(60) < peak_megabytes(3) + 5
