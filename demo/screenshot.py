"""Takes the README's picture of the console from a new demo.  "make screenshot" calls this."""

import argparse
import re
import subprocess
from pathlib import Path

from harness import ROOT
from harness.browser import WIDTH, Browser, process_link

PROCESS = "warehouse/daily"
SCALE = 2  # pixels of the picture to each of the page
LOGIN = re.compile(r"Console: +(\S+)\nUser: +(\S+)\nPassword: (\S+)\n")


def read_login(demo: subprocess.Popen[str]) -> tuple[str, ...]:
    """The console's address, the user and the password."""
    assert demo.stdout
    output = ""
    for line in demo.stdout:
        output += line
        if line.startswith("Ctrl-C") and (found := LOGIN.search(output)):
            return found.groups()
    raise SystemExit(f"the demo ended without giving a login:\n{output}")


def take_picture(url: str, user: str, password: str) -> bytes:
    with Browser() as browser:
        browser.resize(WIDTH, 900, SCALE)
        browser.open(url, process_link(PROCESS))
        browser.choose("Theme", "Light")
        browser.log_in(user, password)
        browser.find("grid")
        bottom = browser.script("return Math.ceil(document.querySelector('main').getBoundingClientRect().bottom)")
        browser.resize(WIDTH, bottom, SCALE)
        # The pointer is still where the login button was, and would bring up a cell's tip.
        browser.devtools("Input.dispatchMouseEvent", type="mouseMoved", x=0, y=0)
        browser.reload()
        browser.find("grid")
        picture = browser.driver.get_screenshot_as_png()
        if faults := browser.faults():
            raise SystemExit("\n".join(faults))
        return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", type=Path, help="a staged installation")
    parser.add_argument("picture", type=Path, help="the PNG file to write")
    args = parser.parse_args()
    command = [ROOT / "demo/run", "--keep", args.stage]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as demo:
        try:
            args.picture.write_bytes(take_picture(*read_login(demo)))
        finally:
            demo.terminate()
    print(f"Wrote {args.picture}")


if __name__ == "__main__":
    main()
