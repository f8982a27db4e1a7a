import "./no-eval.ts";
import { render } from "preact";
import { App } from "./app.tsx";
import { ignoreRepeatedPresses } from "./parts/repeats.ts";

ignoreRepeatedPresses();
render(<App />, document.body);
