"""Opening a page in Chromium, and reading a PDF."""

import json
import os
import shutil
import subprocess
from urllib.parse import unquote

import pytest

FLAGS = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-sync"]
FLAGS += ["--disable-component-update", "--disable-quic", "--window-size=1280,800", "--allow-file-access-from-files"]
# The report forbids scripts, so a page around it takes the measurements.
FRAME = """<!DOCTYPE html><pre id="answer"></pre><script>
function measure(frame) {
  const page = frame.contentDocument;
  document.getElementById("answer").textContent = encodeURIComponent(JSON.stringify((%s)(page)));
}
</script><iframe src="%s" width="1280" height="720" onload="measure(this)"></iframe>"""


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def measured(page, function, scratch):
    """What a JavaScript function of the page's document returns, once the page has loaded in a 1280 by 720 frame."""
    frame = scratch / "frame.html"
    frame.write_text(FRAME % (function, page.as_uri()))
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [program("chromium"), *FLAGS, *as_root, f"--user-data-dir={scratch / 'profile'}", "--dump-dom"]
    dom = subprocess.run([*command, frame.as_uri()], capture_output=True, text=True, check=True, timeout=300).stdout
    return json.loads(unquote(dom.split('<pre id="answer">')[1].split("</pre>")[0]))


def pdf_text(content):
    """With each run of white space as one space."""
    shown = subprocess.run([program("pdftotext"), "-raw", "-", "-"], input=content, capture_output=True, check=True)
    return " ".join(shown.stdout.decode().split())
