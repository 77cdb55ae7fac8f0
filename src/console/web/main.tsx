// The console's pages. docs/architecture.md gives the order of their folders.

import "./styles/base.css";
import { render } from "preact";
import { App } from "./shell/App";
import { applyPreferences } from "./shell/preferences";

applyPreferences();
addEventListener("DOMContentLoaded", () => render(<App />, document.body));
