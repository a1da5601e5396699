"""Following the links of a folder of pages, as a browser would if only that folder were served."""

import functools
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.links, self.ids = set(), set()
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.ids.add(given.get("id"))
        self.links |= {given[name] for name in ("href", "src") if name in given}


def broken_links(folder):
    """Each link that leaves the folder, or leads to no file or to no anchor, with the page that has it."""
    folder, read = folder.resolve(), functools.cache(Page)
    broken = []
    for page in folder.rglob("*.html"):
        for link in (each for each in read(page).links if not each.startswith("data:")):
            parts = urlsplit(link)
            target = (page.parent / unquote(parts.path)).resolve() if parts.path else page
            is_there = not parts.scheme and target.is_relative_to(folder) and target.is_file()
            anchors = {parts.fragment, unquote(parts.fragment)}  # A browser tries both.
            if not is_there or (parts.fragment and anchors.isdisjoint(read(target).ids)):
                broken.append((page.relative_to(folder).as_posix(), link))
    return broken
