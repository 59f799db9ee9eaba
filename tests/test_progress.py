from fewrank import progress


def test_a_log_gets_plain_lines_with_the_time_left_and_none_for_a_quick_loop(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    for seconds in (1, 20):
        for _ in progress.progress(range(10), "Tuning"):
            now[0] += seconds
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 4
    assert lines[::3] == [
        "  Tuning: 2 of 10, about 3 min left",
        "  Tuning: 8 of 10, about 40 s left",
    ]
