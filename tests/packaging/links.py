"""links.py ROOT: checks each relative link and anchor in ROOT/README.md and ROOT/docs/.

A link must stay among those files, since an installed copy has no others, and the README must link
to every page, since it is the index.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def prose(page: Path) -> str:
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


def faults(root: Path) -> Iterator[str]:
    readme = root / "README.md"
    files = {readme, *(root / "docs").rglob("*")}
    pages = {file for file in files if file.suffix == ".md"}
    indexed = {readme}
    for page in sorted(pages):
        for link in re.findall(r"\]\((?!https?:)([^)]*)\)", prose(page)):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            if target not in files:
                yield f"{page}: {link} is not in the manual"
            elif anchor and anchor not in anchors(target):
                yield f"{page}: {link} names no heading"
            if page == readme:
                indexed.add(target)
    for page in sorted(pages - indexed):
        yield f"{page}: the README does not link to it"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]).resolve())) or None)
