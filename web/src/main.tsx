import { render } from "preact";
import { loadStage } from "./graph/canvas";
import { App } from "./shell/app";
import { restoreTheme } from "./theme";

restoreTheme();
const root = document.body.appendChild(document.createElement("div"));
root.className = "app";
render(<App />, root);

// Most visits lead to a graph, so fetch it while the user looks and types. The canvas reports a failure.
setTimeout(() => loadStage().catch(() => undefined), 300);
