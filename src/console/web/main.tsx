// The console's pages. Imports point one way, and no page imports another:
// shell > pages > operations > graph > components > api, text, navigation > common

import "./styles/base.css";
import { render } from "preact";
import { App } from "./shell/App";
import { applyPreferences } from "./shell/preferences";

applyPreferences();
addEventListener("DOMContentLoaded", () => render(<App />, document.body));
