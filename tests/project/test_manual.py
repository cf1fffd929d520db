"""The manual agrees with the code, and with itself."""

import re

from build_support.settings_tables import PAGES as GENERATED
from build_support.settings_tables import with_tables
from places import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_tables_of_settings_are_those_of_the_declarations():
    assert "`--time-scale`" in with_tables("<!-- Generated from Settings. -->\n\n")
    for page in (path.read_text(encoding="utf-8") for path in GENERATED):
        assert page == with_tables(page), "run python -m build_support.settings_tables"


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\(([^):]+)\)", page.read_text(encoding="utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, link))
    assert broken == []
