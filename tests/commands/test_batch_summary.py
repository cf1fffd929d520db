"""The summary of a real batch, as a spreadsheet and a browser would read it."""

import html
import json
import math
import re
import shutil
import subprocess
import sys

import pytest

from batches import job_file, put, summary
from poise.blender_addon.cli import main
from rigs import bvh_text

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs < and > in file names")
BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
CLIP_NAME = '=1+1 "<img src=x>" &amp; é.bvh'
BONE_NAME = "@<b>Pelvis</b>"

# Another page drives the summary, whose own policy would refuse an added script.
DRIVER = """<!doctype html><meta charset="utf-8"><pre></pre><script>
function look(page) {
  const texts = (selector) => [...page.querySelectorAll(selector)].map(e => e.textContent);
  const jobs = () => [...page.querySelectorAll("tr:not([hidden]) .job")].map(e => e.dataset.key);
  const seen = {clips: texts(".clip"), details: texts("details"), bold: texts("b")};
  seen.loaded = page.querySelectorAll("img, link, [src]").length;
  seen.figures = [...page.querySelectorAll("svg g:last-child")].map(g => {
    const box = g.getBBox();
    return [g.getAttribute("class"), box.height > box.width];
  });
  for (const id of ["falls", "error_mm", "assist_mean"]) {
    seen[id] = [0, 1].map(() => (page.querySelector(`#${id} button`).click(), jobs()));
  }
  page.querySelector("input").value = "BAD inp";
  page.querySelector("input").dispatchEvent(new Event("input"));
  seen.filtered = jobs();
  document.querySelector("pre").textContent = JSON.stringify(seen);
}
</script><iframe src="summary.html" onload="look(this.contentDocument)"></iframe>"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("summary")
    lines = bvh_text(frames=45).replace("ROOT Hips", f"ROOT {BONE_NAME}").splitlines()
    # It hovers for a moment, which takes assist.
    for at in range(-30, -15):
        x, height, rest = lines[at].split(" ", 2)
        lines[at] = f"{x} {float(height) + 15 * math.sin(math.pi * (at + 30) / 15)} {rest}"
    put(folder / CLIP_NAME, "\n".join(lines))
    text = """
    [bake]
    settle = false
    [variant.calm]
    [variant.bad]
    action = "<i>none</i>"
    [variant.limp]
    controller = "passive"
    [variant.shoved]
    push = "0.2:chest:200,0,0:0.2"
    """
    assert main(["batch", str(job_file(folder, text, '["*.bvh"]')), "--jobs", "1"]) == 2
    return folder / "takes"


def test_the_table_agrees_with_the_reports(out):
    calm, bad, limp, shoved = summary(out).values()
    for row in (calm, limp, shoved):
        report = json.loads((out / f"{row['job']}.report.json").read_text())
        assert (out / row["file"]).is_file()
        assert int(row["falls"]) == len(report["falls"]) == (row is limp)
        assert float(row["error_mm"]) == pytest.approx(report["pose_error_mm"], abs=0.05)
        assert float(row["assist_mean"]) == pytest.approx(report["assist"]["mean"], abs=5e-5)
    assert (bad["status"], bad["falls"], bad["vary_variant"]) == ("bad input", "", "bad")
    assert '"<i>none</i>"' in bad["reason"]


def test_no_cell_is_a_formula(out):
    rows = list(summary(out).values())
    assert rows[0]["clip"] == f"'{CLIP_NAME}"
    assert rows[0]["bones"].startswith(f"'{BONE_NAME} (pelvis)")
    assert [cell for row in rows for cell in row.values() if cell[:1] in tuple("=+-@")] == []


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium")
def test_the_page_alone_draws_sorts_and_shows_names_as_text(out, tmp_path):
    shutil.copy(out / "summary.html", tmp_path)
    flags = [
        "--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files",
        "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom",
    ]  # fmt: skip
    address = put(tmp_path / "driver.html", DRIVER).as_uri()
    dom = subprocess.run([BROWSER, *flags, address], capture_output=True, check=True, timeout=120)
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom.stdout.decode())[1]))
    rows = summary(out)
    (bad,) = (name for name, row in rows.items() if row["reason"])

    assert (seen["clips"], seen["loaded"], seen["filtered"]) == ([CLIP_NAME] * 4, 0, [bad])
    assert BONE_NAME in seen["details"][0]
    assert "Pelvis" not in seen["bold"]
    assert seen["figures"] == [["up", True], ["down", False], ["up", True]]
    for column in ("falls", "error_mm", "assist_mean"):
        for order, descending in zip(seen[column], (True, False), strict=True):
            figures = [float(rows[name][column]) for name in order[:-1]]
            assert (figures, order[-1]) == (sorted(figures, reverse=descending), bad)
            assert len(set(figures)) > 1
