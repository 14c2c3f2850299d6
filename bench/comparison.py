"""Times each row on gpuserve, the ceiling and the peer."""

from dataclasses import dataclass
from typing import TypedDict

from load import HALF_THE_CORES, Timing, Wrk
from servers import Reply, Server, start_ceiling
from workloads import JSON, RAW, Workload, make_job

# The cores that wrk leaves, but never one: libmicrohttpd's own loop stalls on 128 connections.
CEILING_THREADS = max(2, HALF_THE_CORES)
SMALL_POOLS_KIB = [8, 16, 32, 64]
LARGE_POOLS_KIB = [128, 256, 1024, 4096]


@dataclass(frozen=True)
class Row:
    name: str
    connections: int
    media_type: str = ""
    length: int = 0


ROWS = [
    Row("333 raw", 128, RAW, 333),
    Row("333 raw", 1, RAW, 333),
    Row("333 JSON", 128, JSON, 333),
    Row("2^20 JSON", 1, JSON, 2**20),
    Row("2^20 raw", 16, RAW, 2**20),
    Row("2^24 raw", 1, RAW, 2**24),
    Row("GET /devices/0", 128),
]


class Comparison(TypedDict):
    name: str
    connections: int
    gpuserve: Timing
    ceiling: Timing
    peer: Timing
    ceiling_pool_kib: int
    peer_processes: int


def speed(timing: Timing, connections: int) -> float:
    """One connection is judged by its median time, and many by their rate."""
    if connections == 1 and timing["requests"]:
        return 1e6 / timing["p50_us"]
    return timing["per_second"]


@dataclass(frozen=True)
class Arena:
    wrk: Wrk
    gpuserve: Server
    peers: dict[int, Server]  # by their number of processes
    ceiling_binary: str
    has_gpu: bool
    seconds: int

    def measure_ceiling(self, row: Row, workload: Workload, like: Reply) -> tuple[int, Timing]:
        def measure(pool_kib: int, seconds: int) -> Timing:
            with start_ceiling(
                self.ceiling_binary, CEILING_THREADS, pool_kib * 1024, like
            ) as server:
                reply = server.ask(workload)
                if (len(reply.body), reply.header_bytes) != (len(like.body), like.header_bytes):
                    raise SystemExit("the ceiling's reply has the wrong size")
                return self.wrk.measure(server, workload, row.connections, seconds)

        # The winner is measured afresh, since the best of several short runs is partly luck.
        pools = LARGE_POOLS_KIB if row.length > 333 else SMALL_POOLS_KIB
        best = max(pools, key=lambda pool_kib: speed(measure(pool_kib, 1), row.connections))
        return best, measure(best, self.seconds)

    def measure_checked(self, server: Server, row: Row, workload: Workload) -> Timing:
        workload.check(server.ask(workload).body)
        return self.wrk.measure(server, workload, row.connections, self.seconds)

    def compare(self, row: Row) -> Comparison:
        page = Workload("/devices/0" if self.has_gpu else "/devices")
        workload = make_job(row.media_type, row.length) if row.media_type else page
        ours = self.measure_checked(self.gpuserve, row, workload)
        pool_kib, ceiling = self.measure_ceiling(row, workload, self.gpuserve.ask(workload))
        peers = {n: self.measure_checked(peer, row, workload) for n, peer in self.peers.items()}
        processes = max(peers, key=lambda count: speed(peers[count], row.connections))
        return Comparison(
            name=row.name if row.media_type else f"GET {page.path}",
            connections=row.connections,
            gpuserve=ours,
            ceiling=ceiling,
            peer=peers[processes],
            ceiling_pool_kib=pool_kib,
            peer_processes=processes,
        )
