from scripts.modelling.corpus import LEAST_TAKES, Corpus


def test_a_resumed_build_keeps_only_the_shards_that_it_would_make_again(tmp_path):
    corpus = Corpus(tmp_path, seed=0, effort=0.001)

    def lengths(count, duration_s):
        return [len(scenes[0].observed) for scenes in corpus.held_out("things", count * 1000, duration_s)]

    first = lengths(LEAST_TAKES, 4)
    kept = {each: each.stat().st_mtime_ns for each in tmp_path.iterdir()}
    assert lengths(LEAST_TAKES, 4) == first
    assert {each: each.stat().st_mtime_ns for each in tmp_path.iterdir()} == kept
    assert len(lengths(LEAST_TAKES + 1, 4)) == LEAST_TAKES + 1
    assert min(lengths(LEAST_TAKES, 8)) > max(first)
