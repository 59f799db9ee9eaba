import json
import os
import shutil
from contextlib import ExitStack
from threading import Thread

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from support import free_ports, wait_for

from fewrank.params import load_params
from fewrank.server.app import create_app

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture
def serve():
    """Serves a workspace from this process, which is far quicker, and gives a client."""
    with ExitStack() as stack:

        def start(workspace, token=None):
            [port], app = free_ports(1), create_app(workspace, load_params(workspace.params), token)
            server = uvicorn.Server(uvicorn.Config(app, "127.0.0.1", port, log_level="warning"))
            (thread := Thread(target=server.run, daemon=True)).start()
            stack.callback(thread.join, 30)
            stack.callback(setattr, server, "should_exit", True)
            wait_for(lambda: server.started)
            address = f"http://127.0.0.1:{port}"
            return stack.enter_context(httpx.Client(base_url=address, timeout=60, trust_env=False))

        yield start


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing("There is no `chromium` or `google-chrome` on PATH.")
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Opens the page in a browser of its own. A script's error or an outside request fails."""
    faults, contexts = [], []

    def open_page(client, view="", judge=None, width=1280):
        address = str(client.base_url)
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda x: x.url.startswith(address) or faults.append(x.url))
        if judge:
            named = f"localStorage.setItem('fewrank judge', {json.dumps(judge)})"
            page.add_init_script(f"if (self === top) {named}")
        page.goto(f"{address}/#{view}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
