from radard.daemon.loop import MAX_OFFERED_TASKS, Loop


def test_a_flood_of_commands_is_refused_and_keeps_out_no_signal():
    loop, done = Loop(), []
    accepted = sum(loop.offer(lambda: done.append("command")) for _ in range(10_000))
    loop.call_soon(lambda: done.append("stop"))
    loop.turn(0)
    assert (accepted, len(done), done[-1]) == (MAX_OFFERED_TASKS, MAX_OFFERED_TASKS + 1, "stop")
    assert loop.offer(print)
