"""A headless Chromium, used as a visitor uses it: controls are found by role and name, and every step waits."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from selenium.common.exceptions import (
    ElementClickInterceptedException,
    ElementNotInteractableException,
    StaleElementReferenceException,
)
from selenium.webdriver import ActionChains, Chrome, ChromeOptions, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.select import Select

from harness.console import ADMIN, Console
from harness.waiting import wait_until

T = TypeVar("T")
Name = str | re.Pattern[str]  # the whole name, or a pattern to search it for

WIDTH, HEIGHT = 1440, 900
SWITCHES = [
    "--headless=new",
    "--accept-lang=en-US",
    "--lang=en-US",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup",  # unseen pages that take seconds to load
    "--disable-gpu",
    "--disable-sync",
    "--force-prefers-reduced-motion",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-first-run",
    "--no-proxy-server",
]

# What a page that is being drawn again can do to a step.
REDRAWN = (ElementClickInterceptedException, ElementNotInteractableException, StaleElementReferenceException)

# A "field" is whatever takes a value, and a "summary" unfolds its details.
ROLES = {
    "alert": "[role=alert]",
    "button": "button, [role=button]",
    "checkbox": "input[type=checkbox]",
    "field": "input, select, textarea",
    "grid": "[role=grid]",
    "heading": "h1, h2",
    "link": "a[href]",
    "log": "[role=log]",
    "option": "[role=option]",
    "status": "[role=status]",
    "summary": "summary",
    "table": "table",
}

# While a dialog is open, nothing else can be used.  A label's hint is no part of its name.
FIND = """
    const [selector, pattern] = arguments;
    const firstLine = (element) => element?.innerText.trim().split("\\n")[0];
    const nameOf = (element) => element.ariaLabel ?? firstLine(element.labels?.[0])
        ?? element.querySelector(":scope > title")?.textContent ?? element.innerText.trim().replace(/\\s+/g, " ");
    return [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(selector)]
        .filter((element) => element.checkVisibility() && new RegExp(pattern).test(nameOf(element)));
"""

# The page may shift between aiming and clicking.  A click that then misses is swallowed, so that it can be repeated.
AIM = """
    const [target] = arguments;
    window.isHit = false;
    removeEventListener("click", window.judgeClick, true);
    window.judgeClick = (event) => {
        window.isHit = target.contains(event.target);
        if (!window.isHit) event.preventDefault(), event.stopImmediatePropagation();
    };
    if (target.disabled) return false;
    addEventListener("click", window.judgeClick, {capture: true, once: true});
    target.scrollIntoView({block: "center"});
    return true;
"""

GO = """
    const [link, done] = arguments;
    if (location.hash === link) return done();
    addEventListener("hashchange", () => requestAnimationFrame(() => done()), {once: true});
    location.hash = link;
"""


def process_link(process: str, **query: object) -> str:
    return f"#/processes/{quote(process, safe='')}" + (f"?{urlencode(query)}" if query else "")


def program(name: str) -> str:
    """Given no path, Selenium would try to download a driver."""
    if not (path := shutil.which(name)):
        raise RuntimeError(f'{name} is not on PATH; run "scripts/install-packages test"')
    return path


class Browser:
    """Its clock is in UTC and its language English, whatever the machine's are."""

    def __init__(self) -> None:
        chromium, chromedriver = program("chromium"), program("chromedriver")
        self.directory = Path(tempfile.mkdtemp(prefix="dsched-browser-"))
        self.url = ""
        self.expected_statuses = {401}  # which is how the pages learn that nobody is logged in

        options = ChromeOptions()
        options.binary_location = chromium
        for switch in SWITCHES:
            options.add_argument(switch)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")  # root cannot have one
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE", "performance": "INFO"})
        options.add_experimental_option("perfLoggingPrefs", {"enablePage": False})
        options.add_experimental_option("prefs", {"credentials_enable_service": False})
        home = str(self.directory)  # the driver makes a new profile in TMPDIR
        env = {"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home, "LANG": "C.UTF-8", "TZ": "UTC"}
        try:
            self.driver = Chrome(service=Service(chromedriver, env=env), options=options)
        except BaseException:
            shutil.rmtree(self.directory)
            raise
        self.resize(WIDTH, HEIGHT)
        self.reset()

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.driver.quit()
        finally:
            shutil.rmtree(self.directory, ignore_errors=True)  # the last of its children may still be writing

    def devtools(self, command: str, **arguments: object) -> Any:
        return self.driver.execute_cdp_cmd(command, arguments)

    def script(self, text: str, *arguments: object) -> Any:
        return self.driver.execute_script(text, *arguments)

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **metrics)

    def faults(self) -> list[str]:
        """Since the last call: errors of scripts, violations of the policy, and requests that failed or went astray."""
        expected = re.compile(rf"/api/v1/.* status of ({'|'.join(map(str, self.expected_statuses))})\b")
        faults = [
            entry["message"]
            for entry in self.driver.get_log("browser")
            if not (entry.get("source") == "network" and expected.search(entry["message"]))
        ]
        for entry in self.driver.get_log("performance"):
            event = json.loads(entry["message"])["message"]
            if event["method"] == "Network.requestWillBeSent":
                url = event["params"]["request"]["url"]
                if not url.startswith((self.url, "data:")):  # Chromium draws its own controls from data: URLs
                    faults.append(f"a request for {url}")
        return faults

    def reset(self) -> list[str]:
        """Leaves the console and forgets it.  Returns the faults."""
        self.driver.get("about:blank")
        self.devtools("Network.clearBrowserCookies")
        if self.url:
            self.devtools("Storage.clearDataForOrigin", origin=self.url.rstrip("/"), storageTypes="local_storage")
        faults = self.faults()
        self.url = ""
        self.expected_statuses = {401}
        return faults

    def open(self, url: str, link: str = "#/") -> None:
        """url is a console's, and ends with a slash."""
        self.url = url
        self.driver.get(url + link)
        self.wait_for_page()

    def visit(self, console: Console, link: str = "#/", role: str = ADMIN) -> None:
        """Arrives with the cookie of an earlier login."""
        name, _, value = console.login(role).headers["Cookie"].partition("=")
        self.devtools("Network.setCookie", url=console.url, name=name, value=value, httpOnly=True)
        self.open(console.url, link)

    def log_in(self, user: str, password: str) -> None:
        self.fill("Role", user)
        self.fill("Password", password)
        self.click("button", "Log in")

    def go(self, link: str) -> None:
        self.driver.execute_async_script(GO, link)
        self.wait_for_page()

    def reload(self) -> None:
        self.driver.refresh()
        self.wait_for_page()

    @property
    def link(self) -> str:
        return str(self.script("return location.hash"))

    def wait(self, condition: Callable[[], T | None], what: str) -> T:
        """Like wait_until, but an element that was drawn again only costs another try."""

        def attempt() -> T | None:
            try:
                return condition()
            except REDRAWN:
                return None

        try:
            return wait_until(attempt, what)
        except TimeoutError as error:
            raise TimeoutError(f"{error}\n{self.link} shows:\n{self.text()}") from None

    def wait_for_page(self) -> None:
        is_loaded = "return !!document.querySelector('h1, [role=alert]') && !document.querySelector('.loading')"
        self.wait(lambda: self.script(is_loaded), "the page to load")

    def all(self, role: str, name: Name | None = None) -> list[WebElement]:
        """Those that are on show now."""
        pattern = "" if name is None else f"^{re.escape(name)}$" if isinstance(name, str) else name.pattern
        return list(self.script(FIND, ROLES[role], pattern))

    def use(self, role: str, name: Name | None, step: Callable[[WebElement], T | None], what: str = "") -> T:
        """Repeats step on the first such element until it returns something true."""
        return self.wait(lambda: next(map(step, self.all(role, name)), None), f"{role} {name!r} {what}")

    def find(self, role: str, name: Name | None = None) -> WebElement:
        return self.use(role, name, lambda element: element)

    def text(self) -> str:
        return str(self.script("return document.body.innerText"))

    def see(self, text: str, role: str | None = None, name: Name | None = None) -> None:
        """Waits for the text: anywhere, or within that element."""
        if role is None:
            self.wait(lambda: text in self.text(), repr(text))
        else:
            self.use(role, name, lambda element: text in element.text, f"to show {text!r}")

    def click(self, role: str, name: Name) -> None:
        def step(element: WebElement) -> Any:
            if not self.script(AIM, element):
                return False
            element.click()
            return self.script("return window.isHit")

        self.use(role, name, step, "to take a click")

    def fill(self, label: str, text: str) -> None:
        """Types over what the field holds."""

        def step(field: WebElement) -> bool:
            field.send_keys(Keys.CONTROL, "a", Keys.NULL, text)
            return True

        self.use("field", label, step)

    def choose(self, label: str, option: str) -> None:
        def step(field: WebElement) -> bool:
            Select(field).select_by_visible_text(option)
            return True

        self.use("field", label, step)

    def press(self, *keys: str) -> None:
        """Sends keys to whatever has the focus."""
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def focused(self) -> str:
        """The accessible name of what has the focus."""
        return self.wait(lambda: [self.driver.switch_to.active_element.accessible_name], "the focus")[0]

    def confirm(self, verb: str, sql: str) -> None:
        """Confirms an operation's dialog once it shows that SQL, and waits for it to close."""
        dialog = "return document.querySelector('dialog[open]')?.innerText ?? ''"
        self.wait(lambda: sql in self.script(dialog), f"the dialog to show {sql!r}")
        self.click("button", verb)
        self.wait(lambda: not self.script(dialog), "the dialog to close")

    def operate(self, verb: str, sql: str) -> None:
        """An operation whose button and confirmation have the same name."""
        self.click("button", verb)
        self.confirm(verb, sql)
