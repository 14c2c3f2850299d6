"""The cards, the charts, the doctor, and staying connected."""

import json
import re
import signal

import pytest
from dashboard import (
    add,
    chart,
    download,
    enter_token,
    expect,
    expect_result,
    go_to,
    hasten_refresh,
    heights,
    live,
)
from harness import SMALL_JOB, TOKEN, wait_until
from machine import GPU_IS_LOST, NOT_SUPPORTED

UTILISATION = "nvmlDeviceGetUtilizationRates"


def test_a_chart_is_filled_from_history_and_then_advances(machine, visit):
    with machine.start() as daemon:
        wait_until(lambda: daemon.get("/devices/0/telemetry").json()["utilization_percent"] == 37)
        machine.answer(0, UTILISATION, 80, 1)
        wait_until(lambda: daemon.get("/devices/0/telemetry").json()["utilization_percent"] == 80)
        # Points that are close enough to share a column still keep their highest and lowest.
        utilisation = chart(live(visit(f"{daemon.url}/#/monitor")), "Utilisation")
        assert set(heights(utilisation)) == {370, 800}
        machine.answer(0, UTILISATION, 5, 1)
        expect(utilisation.locator(".value")).to_have_text("5%")
        assert set(heights(utilisation)) == {370, 800, 50}
        expect(utilisation.get_by_role("slider")).to_have_attribute(
            "aria-valuetext", re.compile(" 5%$")
        )
        utilisation.get_by_role("slider").press("Home")
        expect(utilisation.locator(".tip")).to_contain_text("37%")


def test_a_card_shows_its_readings_properties_and_self_test(machine, visit):
    with machine.start() as daemon:
        page = live(visit(f"{daemon.url}/#/monitor"))
        expect(page.locator("#on-cpu")).to_be_hidden()
        card = page.get_by_role("region", name="GPU 0")
        expect(card.locator(".value")).to_have_text(["37%", "1.46 GiB", "123 W", "61 °C"])
        expect(card.locator(".throttle span")).to_have_text(["power cap", "hardware thermal"])
        expect(card.locator(".processes")).to_contain_text("PID 4242 · 300 MiB")

        card.get_by_text("Properties").click()
        names = list(daemon.get("/devices/0").json()["properties"])
        expect(card.locator("th")).to_have_text(names)
        for words, value in [
            ("total global", "150,109,880,320 bytes (140 GiB)"),
            ("MEMORYCLOCK", "3,201,000 kHz"),
            ("max_threads_dim", "1,024 × 1,024 × 64 threads"),  # noqa: RUF001
            (" ecc ", "yes"),
        ]:
            card.get_by_role("searchbox").fill(words)
            expect(card.locator("td:visible")).to_have_text([value])

        card.get_by_role("button", name="Run self-test").click()
        expect(card.locator(".selftest dd").first).to_have_text("Passed")


def test_memory_errors_show_on_the_card_and_call_the_doctor(machine, visit):
    with machine.start() as daemon:
        page = live(visit(f"{daemon.url}/#/monitor"))
        chips = page.locator(".memory-errors span")
        expect(chips).to_have_text(["none"])
        machine.answer(0, "nvmlDeviceGetTotalEccErrors.1", 2)
        machine.answer(0, "nvmlDeviceGetRemappedRows", 0, 9, 1, 1)
        expect(chips).to_have_text(
            ["2 uncorrected ECC errors", "row remap pending", "row remap failed"]
        )
        hasten_refresh(page)
        expect(page.locator("#urgent")).to_contain_text("have this card replaced")
        machine.remove("nvml/0/nvmlDeviceGetTotalEccErrors*", "nvml/0/nvmlDeviceGetRemappedRows")
        expect(chips).to_have_text(["unknown"])


def test_an_integrated_gpu_shows_its_memory_even_without_nvml(machine, visit):
    machine.share_host_memory(total_kib=8 * 2**20, available_kib=6 * 2**20)
    machine.break_library("libnvidia-ml")
    with machine.start() as daemon:
        page = live(visit(f"{daemon.url}/#/monitor"))
        memory = chart(page, "Memory")
        expect(memory.locator(".value")).to_have_text("2 GiB")
        expect(memory.locator(".limit")).to_contain_text("8 GiB")
        expect(memory.locator(".note")).to_be_hidden()
        expect(chart(page, "Power")).to_contain_text("no readings")


def test_a_failed_self_test_says_so(machine, visit):
    with machine.start(FAKE_CUDA_DAMAGE=1) as daemon:
        page = live(visit(f"{daemon.url}/#/monitor"))
        page.get_by_role("button", name="Run self-test").click()
        expect(page.locator(".selftest dd").first).to_have_text("Failed")


def test_each_of_four_cards_has_its_own_troubles(make_machine, visit):
    machine = make_machine(4)
    machine.answer(1, UTILISATION, result=NOT_SUPPORTED)
    with machine.start() as daemon:
        page = live(visit(f"{daemon.url}/#/monitor", viewport={"width": 320, "height": 640}))
        utilisation = chart(page, "Utilisation")
        expect(utilisation.locator(".value")).to_have_text(["37%", "–", "37%", "37%"])  # noqa: RUF001
        expect(utilisation.nth(1)).to_contain_text("not supported")
        assert heights(utilisation.nth(1)) == []

        go_to(page, "Workbench").get_by_label("Device").select_option("GPU 2")
        add(page, "1, 2", "3, 4")
        expect(page.locator("#result .facts")).to_have_text("2 float64 values from GPU 2")
        assert page.evaluate("document.documentElement.scrollWidth") == 320

        go_to(page, "Monitor")
        machine.answer(3, "all", result=GPU_IS_LOST)
        wait_until(lambda: daemon.get("/devices").json()["devices"][3].get("error"))
        hasten_refresh(page)
        expect(page.locator(".fault:visible")).to_contain_text(["Device 3 has fallen off the bus"])
        expect(page.locator("#urgent")).to_contain_text("fallen off the bus")
        assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_eight_gpus_fit_on_one_screen(make_machine, visit):
    with make_machine(8).start() as daemon:
        page = go_to(live(visit(daemon.url, viewport={"width": 1280, "height": 720})), "Monitor")
        expect(page.locator(".card .value")).to_have_text(["37%", "1.46 GiB", "123 W", "61 °C"] * 8)
        for card in page.locator(".card").all():
            expect(card).to_be_in_viewport(ratio=1)


def test_old_readings_are_called_old(machine, visit):
    with machine.start() as daemon:
        page = live(visit(f"{daemon.url}/#/monitor"))
        machine.answer(0, UTILISATION, result="hang")
        expect(page.locator(".card .warning")).to_contain_text("s old")
        machine.answer(0, UTILISATION, 1, 1)
        expect(page.locator(".card .warning")).to_be_hidden()


def test_with_no_gpu_it_gives_the_cause_and_the_fix(machine, visit):
    machine.remove("proc/driver")
    with machine.start(FAKE_CUDA_DEVICES=0) as daemon:
        page = live(visit(f"{daemon.url}/#/monitor"))
        reason = daemon.get("/devices").json()["reason"]
        expect(page.locator("#on-cpu")).to_have_text(f"Jobs run on the CPU. {reason}")
        [failure] = [
            each for each in daemon.get("/doctor").json()["checks"] if each["status"] == "fail"
        ]
        finding = page.locator("#urgent .problems li").first
        expect(finding).to_contain_text(failure["detail"])
        expect(finding.locator(".fix")).to_have_text(failure["fix"])


def test_names_and_errors_stay_text(machine, visit):
    markup = "<img src=x onerror=alert(1)>"
    with machine.start(FAKE_CUDA_NAME=markup) as daemon:
        page = live(visit(f"{daemon.url}/#/monitor"))
        expect(page.locator(".card h3")).to_have_text(markup)
        go_to(page, "Workbench").get_by_label("Keep as").fill(markup)
        add(page, "1", "2")
        expect(page.locator("#job-error")).to_contain_text(markup)
        assert page.locator("main img").count() == 0


def test_job_charts_advance(start, visit):
    with start("--sample-interval", "100ms") as daemon:
        page = live(visit(f"{daemon.url}/#/monitor"))
        for _ in range(3):
            daemon.add(SMALL_JOB)
        daemon.add(b"{}")
        expect(page.locator("#jobs .facts")).to_have_text("3 completed · 1 failed · 0 queued")
        for title in ["Job rate", "Mean latency", "Elements"]:
            assert max(heights(chart(page, title))) > 0


def test_it_reconnects_after_a_restart(start, visit):
    with start() as daemon:
        daemon.put("x", "[1]")
        page = live(visit(f"{daemon.url}/#/workbench"))
        expect(page.locator("#vectors tbody th")).to_have_text(["x"])
    expect(page.locator("#connection")).to_have_text("Reconnecting")
    add(page, "1", "2")
    expect(page.locator("#job-error")).to_contain_text("does not answer")
    with start("--listen", f"127.0.0.1:{daemon.address[1]}"):
        expect(live(page).locator("#lost")).to_be_hidden()
        expect(page.locator("#vectors .facts")).to_contain_text("0 vectors")
        add(page, "1", "2")
        expect_result(page, "3")


def test_it_notices_a_daemon_that_goes_silent(start, visit):
    with start("--sample-interval", "100ms") as daemon:
        page = live(visit(f"{daemon.url}/#/monitor"))
        page.clock.install()
        page.get_by_label("1 min").check()
        wait_until(lambda: len(heights(chart(page, "Job rate"))) > 6)
        daemon.own_process.send_signal(signal.SIGSTOP)
        try:
            page.clock.fast_forward(6000)
            expect(page.locator("#lost")).to_contain_text("silent")
        finally:
            daemon.own_process.send_signal(signal.SIGCONT)
        live(page)


def test_a_hidden_tab_gives_its_stream_back(daemon, visit):
    hide = """(value) => {
        Object.defineProperty(document, "hidden", {value, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    page = live(visit(f"{daemon.url}/#/monitor"))
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/events")):
        page.evaluate(hide, True)
    with page.expect_response("**/events"):
        page.evaluate(hide, False)


def test_it_works_under_a_path_prefix(daemon, visit):
    def forward(route):
        path = route.request.url.removeprefix(daemon.url)
        if path.startswith("/gpu/"):
            route.continue_(url=daemon.url + path.removeprefix("/gpu"))
        else:
            strays.append(path)
            route.abort()

    page, strays = visit("about:blank"), []
    page.route("**", forward)
    page.goto(f"{daemon.url}/gpu/")
    add(go_to(live(page), "Workbench"), "1", "2")
    expect_result(page, "3")
    expect(page.locator("#result pre")).to_contain_text(f"{daemon.url}/gpu/vecadd")
    assert not strays


def test_it_asks_for_the_token_and_keeps_it_out_of_urls(start, visit):
    with start(GPUSERVE_TOKEN=TOKEN) as daemon:
        page, urls = visit(f"{daemon.url}/#/monitor"), []
        page.on("request", lambda request: urls.append(request.url))
        enter_token(page, "wrong")
        expect(page.get_by_role("dialog")).to_contain_text("refused that token")
        enter_token(page, f" {TOKEN} ")
        add(go_to(live(page), "Workbench"), "1", "2")
        expect_result(page, "3")
        assert json.loads(download(page, "OpenAPI").read_text())["openapi"].startswith("3.1")
        page.reload()
        live(page)
        assert f"{daemon.url}/events" in urls
        assert "s3cret" not in " ".join([*urls, page.url, page.content()])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_theme_follows_the_system_until_it_is_switched(daemon, visit, scheme):
    def shown():
        color = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return "dark" if int(re.search(r"\d+", color)[0]) < 128 else "light"

    page = visit(f"{daemon.url}/#/monitor", color_scheme=scheme)
    assert shown() == scheme
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    assert shown() != scheme
