"""A real Chromium for the tests of the review page."""

import os
import shutil

import pytest

from tests.support.console import running_console

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
CURE = "Install Chromium (`apt-get install chromium` or `playwright install chromium`), or name one in CHROMIUM."


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import Error, expect, sync_playwright

    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        try:
            started = playwright.chromium.launch(executable_path=path and (shutil.which(path) or path), args=OFFLINE)
        except Error as error:
            pytest.fail(f"Chromium did not start: {error.message.splitlines()[0]} {CURE}", pytrace=False)
        expect.set_options(timeout=30_000)
        yield started
        started.close()


@pytest.fixture
def visit(agent, browser):
    """Opens the inbox. Any script error, breach of the content policy or request to elsewhere fails the test."""
    problems = []
    with running_console(agent) as visitor:

        def opened(**options):
            page = browser.new_page(**options)
            page.on("pageerror", problems.append)
            page.on("console", lambda message: "status of 409" in message.text or problems.append(message.text))
            page.on("request", lambda request: request.url.startswith(visitor.link) or problems.append(request.url))
            page.goto(visitor.link)
            return page

        yield opened
        for context in browser.contexts:
            context.close()
    assert problems == []
