"""A dataset's HTML report, parsed for assertions."""

from html.parser import HTMLParser

from stiri.report.page import write_report


class ParsedPage(HTMLParser):
    """Write the report of `results` beside its directory, and parse it.

    Attributes:
        tags: Each start tag as (name, attributes).
        text: The visible text, with normalised whitespace.
        rows: The text of the cells of every table row.
    """

    def __init__(self, results):
        super().__init__()
        directory = results.paths["provenance"].parent
        self.path, self.tags, self.text, self.rows = directory.parent / "report.html", [], "", []
        self._is_in_cell = self._is_in_code = False
        write_report([results], [directory / "figures"], [], self.path)
        self.html = self.path.read_text()
        self.feed(self.html)
        self.text = " ".join(self.text.split())
        self.rows = [[" ".join(cell.split()) for cell in row] for row in self.rows]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._is_in_code = tag in ("style", "script")
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._is_in_cell = True

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self._is_in_cell = False
        self._is_in_code = False

    def handle_data(self, data):
        if not self._is_in_code:
            self.text += data
        if self._is_in_cell:
            self.rows[-1][-1] += data

    @property
    def links(self):
        return [attributes["href"] for tag, attributes in self.tags if tag == "a"]

    def find_rows(self, prefix):
        """Return the table rows whose first cell starts with `prefix`."""
        return [row for row in self.rows if row[0].startswith(prefix)]
