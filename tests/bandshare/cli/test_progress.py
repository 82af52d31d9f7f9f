"""Progress where there is no terminal, as in a cluster's log."""

import pytest

from bandshare.display import progress


@pytest.mark.parametrize(("shown", "lines"), [(True, ["Runs: 2 of 1,000", "Runs: 4 of 1,000"]), (False, [])])
def test_a_log_gets_a_line_every_half_minute(monkeypatch, capsys, shown, lines):
    monkeypatch.setattr(progress, "monotonic", iter([0, 1, 29, 31, 60, 62]).__next__, raising=False)
    with progress.progress_bar(shown) as advance:
        for done in range(5):
            advance("Runs", done, 1000)
    output, errors = capsys.readouterr()
    assert (output, errors.splitlines()) == ("", lines)
