import pytest

from bandshare_protocol.errors import InputError
from bandshare_protocol.roles.state import read_state, write_state


def test_a_role_refuses_the_state_of_another_resumption(tmp_path):
    with pytest.raises(InputError, match="missing"):
        read_state(tmp_path, "abc")
    write_state(tmp_path, "abc", {"learnt": "\n"})
    assert read_state(tmp_path, "abc") == {"learnt": "\n"}
    with pytest.raises(InputError, match="Copy this folder again"):
        read_state(tmp_path, "def")
