"""Nothing is stored or added as other numbers than were meant, in silence."""

import bz2
import gzip
import io
import lzma
import pickle

import numpy as np
import pytest
from vectors import DTYPES, JSON, NPY, RAW, download, npy

X = np.linspace(-3, 3, 50)


def saved(save, **options):
    out = io.BytesIO()
    save(out, X, **options)
    return out.getvalue()


FILES = {
    "savez": (saved(np.savez), ".npz"),
    "savez_compressed": (saved(np.savez_compressed), ".npz"),
    "savetxt": (saved(np.savetxt), "savetxt"),
    "savetxt with a header": (saved(np.savetxt, header="speed"), "savetxt"),
    "wide headings": (b"temperature," * 40 + b"\n" + b"1.5," * 40, "CSV"),
    "a wide row with a gap": (b"nan " + saved(np.savetxt, newline=" "), "savetxt"),
    "one row": (b"1.5,2.5,3.5", "CSV"),
    "spreadsheet": ("\ufeffGröße;Preis\r\n1,5;2,25\r\n3,5;4,75\r\n5,5;6,75\r\n".encode(), "CSV"),
    "PowerShell": ("[1, 2, 3]\r\n".encode("utf-16"), "UTF-16"),
    "gzip": (gzip.compress(npy(X), mtime=0), "gzip"),
    "bzip2": (bz2.compress(npy(X)), "bzip2"),
    "xz": (lzma.compress(npy(X)), "xz"),
    "pickle": (pickle.dumps(X), "pickle"),
    "Parquet": (b"PAR1\x15\x04\x15\x30" + bytes(40), "Parquet"),
}
OF_ONE_COLUMN = [body for name, (body, _) in FILES.items() if name.startswith(("save", "gzip"))]
each_file = pytest.mark.parametrize(("body", "named"), FILES.values(), ids=FILES)


def padded(body):
    return body + b" " * (-len(body) % 8)


@each_file
@pytest.mark.parametrize("media_type", ["", JSON, RAW, NPY])
@pytest.mark.parametrize("route", ["PUT /vectors/other", "POST /vecadd"])
def test_a_refusal_names_the_format_and_never_leads_to_raw(daemon, body, named, media_type, route):
    reply = daemon.request(*route.split(), body, Content_Type=media_type)
    if body in OF_ONE_COLUMN and route.startswith("PUT") and media_type != NPY:
        assert download(daemon, "other").tolist() == X.tolist()
        assert daemon.request("DELETE", "/vectors/other").status == 204
        return
    assert reply.status in (400, 422)
    detail = reply.json()["detail"]
    assert named in detail
    assert RAW not in detail
    assert "dtype" not in detail


@each_file
def test_sent_as_raw_numbers_it_is_used_with_a_warning(daemon, body, named):
    reply = daemon.put("other", padded(body), "?dtype=int32", Content_Type=RAW)
    (warning,) = reply.json()["warnings"]
    assert named in warning
    assert download(daemon, "other").tobytes() == padded(body)
    assert daemon.request("DELETE", "/vectors/other").status == 204
    reply = daemon.add(padded(body), "?dtype=int32", Content_Type=RAW)
    assert (reply.status, reply.headers["Vector-Warning"]) == (200, warning)


@each_file
@pytest.mark.parametrize("route", ["PUT /vectors/other", "POST /vecadd"])
def test_a_wrong_length_is_put_down_to_the_format(daemon, body, named, route):
    method, path = route.split()
    reply = daemon.request(method, f"{path}?dtype=int32", padded(body) + b" ", Content_Type=RAW)
    reply.assert_problem(422, "length_mismatch", says=named)


@pytest.mark.parametrize("start", ["// 2 vectors\n", "```json\n"])
def test_json_behind_other_text_is_not_taken_for_a_table(daemon, start):
    reply = daemon.add(start + '{"a": [1], "b": [2]}')
    reply.assert_problem(400, "invalid_json", says="line 1, column 1")
    assert "CSV" not in reply.json()["detail"]


def test_json_sent_as_raw_is_named(daemon):
    reply = daemon.add(b'{"a":[1,2],"b":[3,4]}   ', "?dtype=int32", Content_Type=RAW)
    assert JSON in reply.headers["Vector-Warning"]


@pytest.mark.parametrize("dtype", DTYPES)
def test_ordinary_numbers_get_no_warning(daemon, dtype):
    generator = np.random.default_rng(13)
    vectors = [[0.7, 0.7], [-257, 1], [10, 49], np.full(64, 3.3), np.arange(64), np.zeros(2)]
    vectors += [generator.normal(10, 1000, length) for length in (2, 4, 100) for _ in range(20)]
    for vector in vectors:
        body = np.array(vector).astype(dtype).tobytes()
        reply = daemon.add(body, f"?dtype={dtype}", Content_Type=RAW)
        assert (reply.status, reply.headers["Vector-Warning"]) == (200, None), vector


def test_a_vector_named_pi_is_stored_with_a_warning(start):
    with start() as daemon:
        uploaded, stored = daemon.put("pi", b"[1]"), daemon.compute("arange(2)", store="pi")
        assert (uploaded.status, stored.status) == (201, 200)
        for reply in (uploaded, stored):
            assert "pi is the constant" in reply.json()["warnings"][0]
        assert download(daemon, "pi").tolist() == [0, 1]
        for name in ("e", "inf", "nan", "sum", "Pi"):
            assert "warnings" not in daemon.put(name, b"[4]").json()
            assert daemon.compute(f"{name} + 1").json()["result"] == [5]


@pytest.mark.parametrize(
    ("body", "query", "rounded"),
    [
        ("[1, 9007199254740993]", "", "9007199254740993"),
        ('["-Infinity", 1e-5, " -9007199254740993"]', "", "9007199254740993"),
        ("[9223372036854775807]", "", "9223372036854775807"),
        ("[9007199254740993]", "?dtype=int64", None),
        ("[9007199254740993]", "?dtype=float64", None),
        ("[9007199254740992, 1e300, 0.9007199254740993, 9007199254740993.5]", "", None),
        ("[18446744073709551616, 18446744073709551615]", "", "18446744073709551615"),
    ],
)
def test_an_integer_that_the_default_dtype_rounds_gets_a_warning(daemon, body, query, rounded):
    warnings = daemon.put("other", body, query).json().get("warnings", [])
    assert [warning.split()[0] for warning in warnings] == ([rounded] if rounded else [])
    assert daemon.request("DELETE", "/vectors/other").status == 204
