from ops import manual


def test_the_generated_tables_are_current():
    for path, text in manual.pages().items():
        assert path.read_text() == text, "run `python -m ops.manual`"
