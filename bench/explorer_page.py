"""Drags brushes over the dashboard in Chromium, to record its requests and time its drawing."""

import json
import shutil
from typing import Any, TypedDict
from urllib.parse import quote

from resident import Job
from servers import Server

CHARTS = [
    {"by": ["delay"]},
    {"by": ["distance"]},
    {"by": ["hour"], "measure": "mean", "of": "delay"},
    {"by": ["carrier"], "measure": "mean", "of": "price"},
    {"by": ["price"]},
]
STEPS = 30

# The clock runs from a reply's bytes until the page has been laid out with its numbers.
PROBE = """
    const read = Response.prototype.arrayBuffer;
    let arrivalMs;
    window.drawMs = [];
    Response.prototype.arrayBuffer = async function () {
        const bytes = await read.call(this);
        arrivalMs = performance.now();
        return bytes;
    };
    const dispatch = EventTarget.prototype.dispatchEvent;
    EventTarget.prototype.dispatchEvent = function (event) {
        const result = dispatch.call(this, event);
        if (event.type === "draw" && arrivalMs) {
            document.body.getBoundingClientRect();
            drawMs.push(performance.now() - arrivalMs);
            arrivalMs = undefined;
        }
        return result;
    };"""


class Drag(TypedDict):
    title: str
    requests: list[Job]
    draw_ms: list[float]


class Recording(TypedDict):
    table: Job  # makes it, and has its length as the input "rows"
    drags: list[Drag]


def settle(page: Any) -> None:
    page.wait_for_selector(".gs-charts:not([aria-busy]) .gs-summary strong:not(:empty)")


def drag(page: Any, column: str, start: float, end: float, steps: int) -> None:
    """Each step waits for its reply, so a slow back end leaves no request out."""
    box = page.get_by_role("slider", name=column).bounding_box()
    for step in range(steps + 1):
        fraction = start + (end - start) * step / steps
        page.mouse.move(box["x"] + fraction * box["width"], box["y"] + box["height"] / 2)
        if step == 0:
            page.mouse.down()
        settle(page)
    page.mouse.up()
    settle(page)


def record(server: Server) -> Recording:
    # Here, since a machine that only replays need not have it.
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not program:
        raise SystemExit(
            "Recording needs Chromium. Give --replay a recording from another machine."
        )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"])
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.add_init_script(PROBE)
        # Chromium does not report a body that is a Blob, unless the request is held.
        sent: list[Job] = []

        def note(route: Any) -> None:
            sent.append(route.request.post_data_json)
            route.continue_()

        page.route("**/compute*", note)
        page.goto(f"http://127.0.0.1:{server.port}/")
        page.get_by_role("button", name="synthetic").click()
        settle(page)
        table = sent[0]
        page.goto(f"{page.url}?view={quote(json.dumps({'charts': CHARTS}))}")
        page.wait_for_selector("figure[aria-label=hour] [data-trace=line]")
        settle(page)

        def measure(title: str, columns: list[str]) -> Drag:
            sent.clear()
            page.evaluate("drawMs.length = 0")
            for column in columns:
                drag(page, column, 0.05, 0.9, STEPS)
                if len(columns) == 1:
                    drag(page, column, 0.9, 0.3, STEPS)
            return {"title": title, "requests": sent.copy(), "draw_ms": page.evaluate("drawMs")}

        drags = [measure("One brush", ["distance"])]
        for column in ["delay", "hour", "price"]:
            drag(page, column, 0.1, 0.8, 1)
        for index in [0, 1, 3, 6]:
            page.locator("figure[aria-label=carrier] [aria-pressed]").nth(index).click()
            settle(page)
        drags.append(measure("All five brushed", ["delay", "hour", "distance", "price"]))
    return {"table": table, "drags": drags}
