import logging

from radard.daemon.system import BURST_LINES, REFILL_S, FloodFilter, LineFormatter


def record(at_s=0.0, **more):
    facts = {"msg": "lost", "levelno": logging.WARNING, "created": at_s, "sensor": "desk"}
    return logging.makeLogRecord(facts | more)


def test_a_fault_that_flaps_all_day_gives_a_trickle():
    flood = FloodFilter()
    passed = [each for at_s in range(0, 86_400, 10) if flood.filter(each := record(at_s))]
    assert len(passed) <= BURST_LINES + 86_400 / REFILL_S
    assert "were left out" in LineFormatter(journal=True).format(passed[-1])
    assert flood.filter(record(86_400, sensor="another"))


def test_the_journal_gets_a_level_on_every_line_and_no_time():
    assert LineFormatter(journal=True).format(record(msg="a\nb")) == "<4>desk: a\n<4>b"
