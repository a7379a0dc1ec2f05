import io
import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenebench.data import json_stream
from scenebench.data.json_stream import JsonStream, MalformedError

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=30),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)
OBJECTS = st.dictionaries(st.text(max_size=3), VALUES, max_size=4)


def streamed(text, chunk):
    with patch.object(json_stream, "_CHUNK", chunk):
        stream = JsonStream(io.StringIO(text))
        members = {
            key: list(stream.items()) if stream.peek() == "[" else stream.value()
            for key in stream.keys()  # noqa: SIM118
        }
        stream.end()
    return members


@given(OBJECTS, st.integers(1, 40), st.sampled_from([None, 1]))
def test_any_size_of_chunk_gives_what_json_does(content, chunk, indent):
    assert streamed(json.dumps(content, indent=indent), chunk) == content


@given(OBJECTS, st.integers(1, 40), st.floats(0, 1), st.sampled_from(["", "?", "\x01"]))
def test_a_fault_is_found_on_the_line_where_json_finds_it(content, chunk, share, intruder):
    text = json.dumps(content, indent=1)
    at = int(share * (len(text) - 1))
    text = text[:at] + (intruder and intruder + text[at:])
    try:
        expected = json.loads(text)
    except json.JSONDecodeError as error:
        place = error.lineno, error.colno
    else:
        assert streamed(text, chunk) == expected
        return
    with pytest.raises(MalformedError) as found:
        streamed(text, chunk)
    assert (found.value.line, found.value.column) == place
