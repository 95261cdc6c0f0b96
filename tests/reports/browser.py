"""Opens pages in Chromium."""

import html
import json
import os
import re
import subprocess

from tests.ops.tools import need

_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
--disable-sync --hide-scrollbars --allow-file-access-from-files --dump-dom"""
_MEASURE = """<script>onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(
    frame => frame.contentDocument.documentElement).map(page => [page.outerHTML, page.scrollWidth]))</script>"""


def rendered(pages, width):
    """Each page's DOM, and how wide it is in a window of that width. The pages are in one folder."""
    frames = "".join(f'<iframe src="{page.name}" width="{width}" height="800"></iframe>' for page in pages)
    (window := pages[0].with_name("window.html")).write_text(
        f"<!doctype html><meta charset=utf-8>{_MEASURE}<body>{frames}"
    )
    flags = [*_FLAGS.split(), *["--no-sandbox"] * (os.geteuid() == 0), f"--user-data-dir={window.with_name('profile')}"]
    dom = subprocess.run(
        [need("chromium"), *flags, window.as_uri()], capture_output=True, encoding="utf-8", timeout=120, check=True
    )
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom.stdout, re.DOTALL)[1]))
