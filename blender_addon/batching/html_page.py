"""The summary as one HTML page that loads nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from html import escape
from typing import Any
from urllib.parse import quote

_NUMBERS = {
    "falls": ("Falls", "{:.0f}"),
    "error_mm": ("Error", "{:.0f} mm"),
    "assist_mean": ("Assist", "{:.1%}"),
    "assist_peak": ("Peak assist", "{:.0%}"),
    "recovery_steps": ("Steps", "{:.0f}"),
    "seconds": ("Time", "{:.1f} s"),
}
_DETAILS = {"notices": "Notices", "flags": "Flags", "armature": "Armature", "bones": "Bones"}

_STYLE = """
:root { color-scheme: light dark; --line: #8884; --dim: #808890; --bad: #d9503f; --body: #4c86c6 }
body { font: 14px/1.4 system-ui, sans-serif; margin: 24px }
h1 { font-size: 22px; margin: 0; overflow-wrap: anywhere }
p { margin: 4px 0 }
input { font: inherit; margin: 8px 0; padding: 4px 8px; width: 20em }
table { border-collapse: collapse; width: 100% }
th, td { border-bottom: 1px solid var(--line); padding: 4px 10px; text-align: left }
th { background: Canvas; position: sticky; top: 0; white-space: nowrap }
th button { all: unset; cursor: pointer }
th button:focus-visible { outline: auto }
th[aria-sort=descending] button::after { content: " \\2193" }
th[aria-sort=ascending] button::after { content: " \\2191" }
.number { font-variant-numeric: tabular-nums; text-align: right; white-space: nowrap }
.job { overflow-wrap: anywhere; width: 50% }
.status { white-space: nowrap }
.dim, summary { color: var(--dim) }
.reason { color: var(--bad); white-space: pre-wrap }
summary { cursor: pointer }
svg { display: block; fill: none; height: 80px; stroke-linecap: round; width: 288px }
.up { stroke: var(--body) }
.down { stroke: var(--bad) }
.floor { stroke: var(--line); stroke-width: 3 }
"""

_SCRIPT = """
const body = document.querySelector("tbody"), rows = [...body.rows];
const heads = [...document.querySelectorAll("th")];
const collator = new Intl.Collator(undefined, {numeric: true});
for (const [column, head] of heads.entries()) {
  head.querySelector("button")?.addEventListener("click", () => {
    const numeric = head.classList.contains("number"), before = head.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : numeric;
    heads.forEach(other => other.removeAttribute("aria-sort"));
    head.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const keyed = rows.map(row => [row.cells[column].dataset.key, row]);
    // Jobs with no figure come last either way.
    keyed.sort(([a], [b]) => (a === "") - (b === "")
      || (descending ? -1 : 1) * (numeric ? a - b : collator.compare(a, b)));
    body.replaceChildren();
    keyed.forEach(([, row]) => body.append(row));
  });
}
document.querySelector("input").addEventListener("input", event => {
  const words = event.target.value.toLowerCase().split(/\\s+/);
  for (const row of rows) {
    row.hidden = !words.every(word => row.dataset.words.toLowerCase().includes(word));
  }
});
"""


def page(title: str, tally: str, rows: Sequence[dict[str, Any]]) -> str:
    """Every cell is escaped but the thumbnail. Besides, the page lets only its own script run."""
    script_hash = base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'"
    numbers = "".join(
        f'<th class="number" id="{key}"><button>{head}</button></th>'
        for key, (head, _) in _NUMBERS.items()
    )
    lines = "\n".join(map(_row, rows))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width">
<title>{escape(title)} - Poise batch</title>
<style>{_STYLE}</style>
<h1>{escape(title)}</h1>
<p>{escape(tally)}</p>
<p class="dim">Click a heading to sort. Error is the joints' mean distance from the source. Assist
is outside force as a share of body weight. A red pose has fallen.</p>
<input type="search" placeholder="Filter by job, clip or status" aria-label="Filter">
<table>
<thead><tr><th>Take</th><th id="job"><button>Job</button></th>
<th id="status"><button>Status</button></th>{numbers}</tr></thead>
<tbody>
{lines}
</tbody>
</table>
<script>{_SCRIPT}</script>
</html>
"""


def _row(row: dict[str, Any]) -> str:
    text = {key: "" if value is None else escape(str(value)) for key, value in row.items()}
    name = f'<a href="{quote(row["file"])}">{text["job"]}</a>' if row["file"] else text["job"]
    remarks = f'<p class="reason">{text["reason"]}</p>' if row["reason"] else ""
    if row["aids"]:
        remarks += f"<p>Not pure simulation: {text['aids']}</p>"
    details = "".join(f"<p><b>{head}</b> {text[k]}</p>" for k, head in _DETAILS.items() if row[k])
    numbers = "".join(
        f'<td class="number" data-key="{text[key]}">'
        f"{'' if row[key] is None else form.format(row[key])}</td>"
        for key, (_, form) in _NUMBERS.items()
    )
    return (
        f'<tr data-words="{text["job"]} {text["clip"]} {text["status"]}">'
        f'<td>{row["thumbnail"]}</td><td class="job" data-key="{text["job"]}">{name}{remarks}'
        f'<details><summary><span class="clip">{text["clip"]}</span>'
        f"{' (has notices)' if row['notices'] else ''}</summary>{details}</details></td>"
        f'<td class="status" data-key="{text["status"]}">{text["status"]}</td>{numbers}</tr>'
    )
