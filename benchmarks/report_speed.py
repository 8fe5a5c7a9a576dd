"""How quickly a report answers in Chromium: python benchmarks/report_speed.py REPORT.html

Times are the CPU time of the page's thread, as the browser counts it.
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

DRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def main(report: Path) -> None:
    with sync_playwright() as driver:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        page = driver.chromium.launch(executable_path=shutil.which("chromium"), args=[offline]).new_page()
        page.set_default_timeout(300_000)
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def metric(name: str) -> float:
            metrics = devtools.send("Performance.getMetrics")["metrics"]
            return next(one["value"] for one in metrics if one["name"] == name)

        steps = {
            "load the whole page": lambda: page.goto(report.resolve().as_uri()),
            "filter by kind": lambda: page.select_option("[name=kind]", index=1),
            "order": lambda: page.select_option("[name=order]", index=1),
            "open a painting": lambda: page.click(".card >> nth=0"),
            "next painting": lambda: page.keyboard.press("ArrowRight"),
            "back": page.go_back,
            "search": lambda: page.fill("[name=q]", "1"),
            "counts": lambda: page.click("nav a >> nth=-1"),
        }
        print(f"{report}: {report.stat().st_size / 1e6:.0f} MB")
        before = 0.0
        for name, step in steps.items():
            step()
            page.evaluate(DRAWN)
            now = metric("TaskDuration")
            print(f"{name:<22}{1000 * (now - before):6.0f} ms")
            before = now
        print(f"{'script memory':<22}{metric('JSHeapUsedSize') / 1e6:6.0f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
