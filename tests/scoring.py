"""Reading what `mavidh score` and `mavidh timeline` write."""

import contextlib
import csv
import json
import re
import shutil
from pathlib import Path

import pytest


def rows(path):
    with Path(path).open(newline="") as table:
        return list(csv.DictReader(table))


def sheet_films(path):
    return [json.loads(line) for line in re.findall(r'class="film">(.*)</script>', Path(path).read_text())]


@contextlib.contextmanager
def opened(path):
    """The page in Chromium, which must raise no error and ask for no other file."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    address, faults = Path(path).resolve().as_uri(), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page(offline=True)
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda ask: ask.url.startswith((address, "data:")) or faults.append(ask.url))
        page.goto(address)
        yield page
    assert not faults
