"""Draws the README's picture of a report from `examples/customers.csv`. It needs Chromium or Chrome.

python -m launch.report_picture [--model=M] [--browser=PROGRAM]
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

import phrasewise
from phrasewise.report.build import report
from phrasewise_core.data import catalogue
from phrasewise_core.nn import devices

ROOT = Path(__file__).parent.parent
# The browser opens one local file, and nothing else.
_QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars"
)
# The picture has room for the start of each list.
_SHORTER = (
    "<style>.topic:nth-child(n+5), .sides section > details, .group:nth-of-type(n+4), "
    ".pwr > section:last-child, .pwr > section > details { display: none }</style>"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model")
    parser.add_argument("--browser", default="chromium")
    parser.add_argument("--output", default=ROOT / "docs/figures/report.png")
    arguments = parser.parse_args()
    if not shutil.which(arguments.browser):
        parser.error(f"{arguments.browser} was not found. Install it, or name another with --browser.")
    devices.start("auto", catalogue.cache_dir() / "xla")
    found = report(
        ROOT / "examples/customers.csv", phrasewise.load(arguments.model), group_by="channel", date_column="date"
    )
    with tempfile.TemporaryDirectory() as folder:
        page, shot = Path(folder, "report.html"), Path(folder, "shot.png")
        found.save(page)
        page.write_text(page.read_text("utf-8").replace("</head>", f"{_SHORTER}</head>"), "utf-8")
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        own = [f"--user-data-dir={folder}/profile", "--window-size=1120,2400", f"--screenshot={shot}", page.as_uri()]
        subprocess.run([arguments.browser, *_QUIET.split(), *as_root, *own], check=True, capture_output=True)
        with Image.open(shot) as whole:
            drawn = whole.convert("L").point(lambda level: 255 - level).getbbox() or (0, 0, *whole.size)
            picture = whole.convert("RGB").crop((0, 0, whole.width, drawn[3] + 20))
    picture.quantize(128, Image.Quantize.FASTOCTREE).save(arguments.output, optimize=True)


if __name__ == "__main__":
    main()
