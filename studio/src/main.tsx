import { render } from "preact";
import { App } from "./App";
import { applyTheme } from "./lib/theme";
import { findToken } from "./lib/token";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/content.css";
import "./styles/actions.css";
import "./styles/run.css";
import "./styles/overview.css";

applyTheme();
await findToken();
render(<App />, document.getElementById("studio") ?? document.body);
