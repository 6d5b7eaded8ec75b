import pytest
from hypothesis import strategies as st

from symsom.io import read_table


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Save text or bytes as a file, and read it."""
    path = tmp_path_factory.mktemp("read") / "table.dat"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.fixture(scope="session")
def check_mangled(read):
    """Damage a text at random; reading it must give a table, or a ValueError naming the file."""
    edit = st.tuples(
        st.floats(0, 1),
        st.integers(0, 12),
        st.text("()[]{}<>/\"',;:.$ \t\r\n\0-019eNA²", max_size=3),
    )

    def check(text, data):
        for place, removed, inserted in data.draw(st.lists(edit, min_size=1, max_size=3)):
            start = int(place * len(text))
            text = text[:start] + inserted + text[start + removed :]
        try:
            table = read(text)
        except ValueError as error:
            assert "table.dat: " in str(error)
        else:
            assert table.size > 0

    return check
