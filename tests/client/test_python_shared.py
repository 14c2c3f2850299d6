"""When the client uses shared memory, and what it leaves in the folder."""

import errno
import io
import json
import os
import signal
import stat

import numpy as np
import pytest
import urllib3
from calls import LONG, assert_same, make, output_of_program, run_program
from gpuserve import Client, GpuserveError, GpuserveWarning
from harness import Daemon, run
from sharing import count, new_folder, rise

MAPPED = 2**21 + 3  # long enough for the daemon to use in place, and with a ragged end


@pytest.fixture
def own_folder():
    """A folder that the test may move or replace."""
    with new_folder() as parent:
        (path := parent / "shared").mkdir()
        yield path


@pytest.fixture
def sent(local, monkeypatch):
    """The size of each request's body."""
    sizes, send = [], local._transport.send

    def note(method, path, body=(), *arguments, **options):
        sizes.append(sum(map(len, body)))
        return send(method, path, body, *arguments, **options)

    monkeypatch.setattr(local._transport, "send", note)
    return sizes


def filled(gpu, values):
    array = gpu.empty(values.shape, values.dtype)
    array[...] = values
    return array


@pytest.mark.parametrize("length", [5, MAPPED])
def test_own_arrays_and_their_views_are_used_in_place(local, folder, sent, length):
    values = make("float32", 3 * length).reshape(3, length)
    rows = filled(local, values)
    a, b, out = rows
    for _ in range(2):
        assert local.add(a, b, out) is out
        assert_same(out, a + b)
        b += 1
    assert local.compute("a * k - b", {"a": a, "b": b, "k": 2}, out=out) is out
    assert_same(out, a * 2 - b)
    assert local.query({"top": "max(x)"}, {"x": rows})["top"] == rows.max()
    local.put("bits", a[1:].view("uint8"))
    assert_same(local.get("bits"), values[0, 1:].view("uint8"))
    assert len(list(folder.iterdir())) == 1
    assert max(sent) < 1000


def test_the_daemon_copies_nothing(local, sharing_daemon):
    x = make("float32", MAPPED)
    own = filled(local, x)
    for operand, out in [(own, local.empty(MAPPED, "float32")), (x, None)]:
        local.add(operand, operand, out)
        with rise(sharing_daemon, "copied_bytes_total", 0):
            assert_same(local.add(operand, operand, out), x + x)
        assert count(sharing_daemon, "pinned_bytes") >= 2 * x.nbytes


def test_other_views_are_copied(local):
    x = filled(local, make("int32", 24).reshape(4, 6))
    unaligned = x.reshape(-1).view("uint8")[1:-3].view("int32")
    for view in [x.T, x[:, 1], x[::-1], x.view(">i4"), unaligned]:
        assert not local.is_shared(view)
        assert_same(local.add(view, x[0, :1]), view + x[0, :1])
    expected = x[0, :4] + 1
    assert_same(local.add(x[0, :4], 1, x[:, 2]), expected)


@pytest.mark.parametrize("length", [9, MAPPED])
def test_out_may_overlap_an_input(gpu, length):
    values = make("int32", length + 64)
    for here, there in [(0, 0), (0, 1), (64, 0), (0, 64)]:
        x = filled(gpu, values)
        a, out = x[here:][:length], x[there:][:length]
        assert_same(gpu.add(a, a, out), values[here:][:length] * 2)
        x[:] = values
        assert_same(gpu.compute("a[::-1]", {"a": a}, out=out), values[here:][:length][::-1])


def fail_once(gpu, monkeypatch, fail):
    """`fail` takes the place of the next request, and is given a way to send that."""
    pool = gpu._transport._pools[0]

    def urlopen(*arguments, **options):
        monkeypatch.undo()
        return fail(lambda: pool.urlopen(*arguments, **options))

    monkeypatch.setattr(pool, "urlopen", urlopen)


def refusal(code):
    problem = io.BytesIO(json.dumps({"code": code, "detail": "Not now."}).encode())
    return urllib3.HTTPResponse(problem, {"Retry-After": "0"}, 503, preload_content=False)


def test_a_job_that_overwrites_its_input_is_sent_again_only_if_it_never_began(local, monkeypatch):
    x = filled(local, np.ones(3))
    fail_once(local, monkeypatch, lambda send: send().drain_conn() or refusal("out_of_memory"))
    with pytest.raises(GpuserveError, match="Not now"):
        local.add(x, x, x)
    assert_same(x, np.full(3, 2.0))
    fail_once(local, monkeypatch, lambda _: refusal("queue_full"))
    assert_same(local.add(x, x, x), np.full(3, 4.0))


def test_a_job_whose_connection_broke_cannot_write_into_a_later_one(local, monkeypatch):
    lost = []

    def hang_up(send):
        lost.append(send)
        raise urllib3.exceptions.ProtocolError

    x, out = make("int8", LONG), local.empty(LONG, "int8")
    fail_once(local, monkeypatch, hang_up)
    assert_same(local.add(x, x), x + x)
    assert "There is no file" in lost[0]().json()["detail"]
    fail_once(local, monkeypatch, hang_up)
    with pytest.raises(GpuserveError, match="did not answer"):
        local.add(x, x, out)


def test_a_scalar_or_a_selection_fills_out(gpu):
    x = filled(gpu, np.arange(5.0))
    assert_same(gpu.compute("sum(x)", {"x": x}, out=gpu.empty(1)), np.array([10.0]))
    assert_same(gpu.compute("x[x > 2]", {"x": x}, out=gpu.empty(2)), np.array([3.0, 4]))
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        gpu.compute("x[x > 2]", {"x": x}, out=gpu.empty(3))


def test_only_large_ordinary_arrays_go_through_a_file_which_is_reused(local, folder, sent):
    local.add([1], [2])
    assert not any(folder.iterdir())
    x = make("int64", LONG)
    first = local.add(x, x)
    (file,) = folder.iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert_same(local.compute("x // 3", {"x": x}), x // 3)
    local.put("x", x)
    assert_same(local.add(x, 1), x + 1)
    assert_same(first, x + x)
    assert list(folder.iterdir()) == [file]
    assert max(sent) < 1000


def test_a_file_lasts_as_long_as_its_arrays_or_until_the_client_is_closed(sharing_daemon, folder):
    with Client(sharing_daemon.url) as gpu:
        view = gpu.empty(10)[5:]
        assert gpu.is_shared(view)
        del view
        assert not any(folder.iterdir())
        kept = filled(gpu, np.arange(float(LONG)))
        gpu.add(kept, 1)
        assert len(list(folder.iterdir())) == 2
    assert not any(folder.iterdir())
    assert not gpu.is_shared(kept)
    assert_same(gpu.add(kept, 1), np.arange(LONG) + 1.0)
    del gpu
    assert not any(folder.iterdir())


def test_an_exit_leaves_nothing_and_the_next_client_clears_up_after_a_kill(sharing_daemon, folder):
    program = """
import os, sys, gpuserve
x = gpuserve.Client(sys.argv[1]).empty(10)
os.kill(os.getpid(), int(sys.argv[2]))
"""
    with Client(sharing_daemon.url) as gpu:
        living = gpu.empty(10)
        (folder / "someone's.npy").write_bytes(b"1")
        others = set(folder.iterdir())
        output_of_program(program, sharing_daemon.url, 0)
        assert set(folder.iterdir()) == others
        assert run_program(program, sharing_daemon.url, 9).returncode == -signal.SIGKILL
        assert set(folder.iterdir()) > others
        with Client(sharing_daemon.url) as next_one:
            next_one.empty(1)
            assert set(folder.iterdir()) == others
        assert gpu.is_shared(living)
    (folder / "someone's.npy").unlink()


def test_without_shared_memory_arrays_are_ordinary(daemon, sharing_daemon):
    for gpu in [Client(daemon.url), Client(sharing_daemon.url, shared_memory=False)]:
        x = filled(gpu, np.arange(6, dtype="int16").reshape(2, 3))
        assert x.flags.owndata
        assert not gpu.is_shared(x)
        assert_same(gpu.add(x, x, x), np.int16([[0, 2, 4], [6, 8, 10]]))


def test_another_folder_at_the_same_path_is_not_used(start, own_folder):
    with start("--shared-memory", own_folder) as daemon, Client(daemon.url) as gpu:
        own_folder.rename(own_folder.with_name("the daemon's"))
        own_folder.mkdir()
        x = filled(gpu, make("int8", LONG))
        assert not gpu.is_shared(x)
        assert_same(gpu.add(x, 1), x + 1)
        assert not any(own_folder.iterdir())


def test_a_full_folder_leaves_the_socket_until_it_has_room(local, folder, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    # The first time, the client has yet to try the folder.
    for _ in range(2):
        monkeypatch.setattr(os, "posix_fallocate", refuse)
        with pytest.warns(GpuserveWarning, match="No space left"):
            x = filled(local, make("int8", LONG))
        assert not local.is_shared(x)
        assert_same(local.add(x, x), x + x)
        assert not any(folder.iterdir())
        monkeypatch.undo()
        assert local.is_shared(local.empty(1))


def test_a_tmpfs_that_is_really_full_kills_nobody(command, own_folder):
    mount = 'mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"'
    small = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, own_folder]
    if run(*small, "sh", "-c", f"! head -c 2M /dev/zero > {own_folder}/x").returncode:
        pytest.skip("needs a tmpfs of its own, with a limit")
    program = """
import sys, numpy as np, gpuserve, harness
with harness.Daemon(sys.argv[1:]) as daemon, gpuserve.Client(daemon.url) as gpu:
    fits, large = gpu.empty(100_000), gpu.empty(100_000)
    fits[:] = large[:] = 1
    print(gpu.is_shared(fits), gpu.is_shared(large), gpu.add(fits, large).sum())
"""
    printed = output_of_program(program, *command, "--shared-memory", own_folder, launcher=small)
    assert printed == "True False 200000.0"


def test_a_file_that_the_driver_will_not_pin_leaves_the_socket(start_fake, own_folder):
    fault = {"FAKE_CUDA_FAULT": "cudaHostRegister:801:2"}
    with start_fake("--shared-memory", own_folder, **fault) as daemon, Client(daemon.url) as gpu:
        gpu.put("x", x := make("float32", LONG))
        assert_same(gpu.get("x"), x)
        assert 'code="cuda_error"' in "".join(daemon.metrics())


def test_arrays_outlast_restarts_that_keep_empty_or_drop_the_folder(start, own_folder):
    with start("--shared-memory", own_folder) as daemon:
        gpu, listen = Client(daemon.url), ["--listen", daemon.url.removeprefix("http://")]
        x = filled(gpu, np.ones(5))
    with start(*listen, "--shared-memory", own_folder):
        assert_same(gpu.add(x, x, x), np.full(5, 2.0))
        assert gpu.is_shared(x)
        next(own_folder.iterdir()).unlink()
        y = filled(gpu, x)
        assert_same(gpu.add(x, y, y), np.full(5, 4.0))
        assert (gpu.is_shared(x), gpu.is_shared(y)) == (False, True)
    with start(*listen):
        assert_same(gpu.compute("x + y", {"x": x, "y": y}, out=y), np.full(5, 6.0))
        assert not gpu.is_shared(y)
        assert not any(own_folder.iterdir())


def test_a_daemon_of_another_user_is_reached_through_the_folders_group(command, own_folder):
    without_privileges = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    if os.getuid() or run("sh", "-c", f"{' '.join(without_privileges)} true").returncode:
        pytest.skip("needs root and setpriv")
    program = """
import os, sys, numpy as np, gpuserve
gpu = gpuserve.Client(sys.argv[1])
gpu.devices()
os.setgroups(eval(sys.argv[3])), os.setgid(65534), os.setuid(65534)
x = gpu.empty(2)
x[:] = 2
modes = [oct(each.stat().st_mode)[-3:] for each in os.scandir(sys.argv[2])]
print(gpu.add(x, x, x), gpu.is_shared(x), modes)
"""
    own_folder.parent.chmod(0o755)
    own_folder.chmod(0o777)
    with Daemon([*without_privileges, *command, "--shared-memory", own_folder]) as daemon:
        for groups, shown in [([os.getgid()], "True ['660']"), ([], "False []")]:
            assert output_of_program(program, daemon.url, own_folder, groups) == f"[4. 4.] {shown}"
