import { render } from "preact";
import "./styles/base.css";

addEventListener("DOMContentLoaded", () => render(<h1>dsched</h1>, document.body));
