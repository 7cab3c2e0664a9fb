"""The review page as a process of its own, and a visitor who fills in its forms as a browser would."""

import html
import re
from contextlib import contextmanager
from html.parser import HTMLParser
from types import SimpleNamespace
from urllib.parse import urljoin

import requests

from contemplative_agent.console.app import create_app
from contemplative_agent.console.guards import Launch
from contemplative_agent.console.site import Site
from contemplative_agent.home.paths import Home
from contemplative_agent.values.clauses import ClauseEdit, split_clauses
from contemplative_agent.values.gate import Gate
from contemplative_agent.values.proposal import Edit, Proposal

CONSTITUTION = "constitution/contemplative.md"
HIDDEN = "\u200f\u200b葛\U000e0100\U0001f3f4\U000e0067\U000e0062\U000e007f"
MARKUP = '</textarea><script>document.title="ran"</script><img src=x onerror="document.title=1"><b id=bold>{{7*7}}</b>'


def stage(agent, text, path="identity.md", kind="identity", title="A new text", **evidence):
    with agent.workspace() as workspace:
        gate = Gate(workspace)
        edits = (Edit.of(path, gate.history.current(path), text),)
        proposal = Proposal(kind=kind, title=title, command="insight", created_at=1, edits=edits, evidence=evidence)
        gate.stage(proposal)
    return proposal.id


def stage_amendment(agent, wordings):
    """`wordings` maps words from a clause to what replaces it."""
    data = (agent.home / CONSTITUTION).read_bytes()
    clauses = tuple(
        ClauseEdit(path=CONSTITUTION, start=c.start, end=c.end, lead=c.lead, old=c.text, new=new, patterns=())
        for words, new in wordings.items()
        for c in split_clauses(data.decode())
        if words in c.text
    )
    edits = (Edit.amending(CONSTITUTION, data, clauses),)
    made = {"title": "An amendment", "command": "amend-constitution", "created_at": 1}
    with agent.workspace() as workspace:
        Gate(workspace).stage(proposal := Proposal(kind="constitution", edits=edits, clauses=clauses, **made))
    return proposal.id


def hold_drafts(agent):
    """Run a cycle whose drafts all wait, and return their ids."""
    agent.cycle(mode="--approve")
    return [item["id"] for item in agent.inbox() if item["kind"] == "draft"]


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.url, self.source = response.status_code, response.url, response.text
        self.text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", self.source)).split())
        self.tags, self.forms, self._fields, self._area = [], [], None, None
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, given := dict(attributes)))
        if tag == "form":
            self.forms.append((given["action"], fields := {}))
            self._fields = fields
        elif given.get("type") == "checkbox" and "checked" not in given:
            return
        elif tag in ("input", "textarea") and "name" in given:
            self._fields.setdefault(given["name"], []).extend([given.get("value", "")] * (tag == "input"))
            self._area = given["name"] if tag == "textarea" else None

    def handle_data(self, data):
        if self._area:
            self._fields[self._area] = [data.removeprefix("\n").replace("\n", "\r\n")]
            self._area = None

    def form(self, ending):
        return next(form for form in self.forms if form[0].endswith(ending))


def page_of(agent, path):
    """A page served in this process, and so on the agent's clock."""
    launch = Launch(port=8000)
    app = create_app(Site(Home(agent.home), agent.env, agent.home.parent, agent.clock, print), launch)
    response = app.test_client().get(launch.link + path)
    page = Page(SimpleNamespace(status_code=response.status_code, url=path, text=response.text))
    assert page.status == 200, page.text
    return page


class Visitor:
    def __init__(self, link, process):
        self.link, self.process, self.origin = link, process, link.rsplit("/", 2)[0]
        self.http = requests.Session()
        self.http.trust_env = False

    def open(self, path="", status=200):
        page = Page(self.http.get(urljoin(self.link, path), timeout=60))
        assert page.status == status, f"{path}: {page.text}"
        return page

    def submit(self, page, ending, changes=(), status=200, headers=None):
        action, fields = page.form(ending)
        headers = {"Origin": self.origin} if headers is None else headers
        page = Page(self.http.post(urljoin(self.link, action), fields | dict(changes), headers=headers, timeout=60))
        assert page.status == status, page.text
        return page


@contextmanager
def running_console(agent, *flags):
    process = agent.spawn("console", "--verbose", *flags)
    try:
        link = process.stdout.readline().strip()
        assert link, process.stderr.read()
        yield Visitor(link, process)
    finally:
        process.terminate()
        _, err = process.communicate(timeout=60)
    assert process.returncode == 0 and "Traceback" not in err, err
