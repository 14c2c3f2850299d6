"""The check that each way of turning data-dir on must pass."""


def assert_keeps_data(start, folder):
    with start() as daemon:
        assert daemon.put("x", "[1, 2]").json()["durable"]
    assert list(folder.rglob("*.npy"))
    with start() as daemon:
        assert daemon.get("/vectors/x").json()["result"] == [1, 2]
