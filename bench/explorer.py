"""Times the explorer: drawing a reply in Chromium, and its own requests on a large table."""

import argparse
import json
import socket
import subprocess
from pathlib import Path

import numpy as np
from explorer_answers import check
from explorer_page import Recording, record
from probes import describe_hardware
from resident import SAFETENSORS, Job, compute
from servers import Server, start_gpuserve

GPU_ROWS, CPU_ROWS = 10**9, 10**7


def spread(times_ms: list[float]) -> str:
    return " | ".join(f"{ms:.2f} ms" for ms in np.percentile(times_ms, [50, 95]))


def print_drawing(recording: Recording) -> None:
    print("| Drag | Replies | Drawing, median | p95 |\n| --- | --- | --- | --- |")
    for drag in recording["drags"]:
        print(f"| {drag['title']} | {len(drag['draw_ms'])} | {spread(drag['draw_ms'])} |")
    print("\nThe target is under 4 ms.\n", flush=True)


def replay(server: Server, recording: Recording, rows: int, rounds: int, checked: int) -> None:
    jobs: list[Job] = []
    replies: list[bytes] = []
    with socket.create_connection(("127.0.0.1", server.port)) as sock:
        made = compute(sock, recording["table"] | {"inputs": {"rows": rows}})
        print(f"Making {rows:,} rows took {made.http_ms:,.0f} ms.\n")
        print("| Drag | Requests | Median | p95 | Median on the device |\n" + "| --- " * 5 + "|")
        for drag in recording["drags"]:
            requests = drag["requests"]
            compute(sock, requests[0], accept=SAFETENSORS)
            runs = [compute(sock, job, accept=SAFETENSORS) for job in requests * rounds]
            device_ms = np.median([run.device_ms for run in runs])
            times = spread([run.http_ms for run in runs])
            print(f"| {drag['title']} | {len(runs)} | {times} | {device_ms:.2f} ms |", flush=True)
            for index in np.linspace(0, len(requests) - 1, min(checked, len(requests)), dtype=int):
                jobs.append(requests[index])
                replies.append(runs[index].body)
    print("\nThe target is a p95 under 16 ms, for 10^9 rows on an H100.", flush=True)
    if jobs:
        check(server.port, json.loads(made.body), jobs, replies)
        print(f"NumPy gives the same numbers as the {len(jobs)} replies that were checked.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpuserve", default="build/gpuserve")
    parser.add_argument("--rows", type=int, help="10^9 on a GPU, and otherwise 10^7")
    parser.add_argument("--rounds", type=int, default=3, help="of each drag's requests")
    parser.add_argument("--checked", type=int, default=6, help="replies of each drag")
    files = parser.add_mutually_exclusive_group()
    files.add_argument("--record", type=Path, help="saves the requests there, and replays none")
    files.add_argument("--replay", type=Path, help="takes them from there, and needs no browser")
    options = parser.parse_args()

    devices = json.loads(subprocess.check_output([options.gpuserve, "devices", "--json"]))
    print(f"These figures come from this machine: {describe_hardware(devices)}\n")
    if options.replay:
        recording = json.loads(options.replay.read_text())
    else:
        with start_gpuserve(options.gpuserve) as server:
            recording = record(server)
        print_drawing(recording)
    if options.record:
        options.record.write_text(json.dumps(recording))
        return
    rows = options.rows or (CPU_ROWS if devices["backend"] == "cpu" else GPU_ROWS)
    with start_gpuserve(options.gpuserve) as server:
        replay(server, recording, rows, options.rounds, options.checked)


if __name__ == "__main__":
    main()
