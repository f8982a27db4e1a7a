// workerd closes an idle connection after 5 s. A test that waits for git or a command does not notice until it
// writes to that connection, so no test keeps one.
import { Agent, setGlobalDispatcher } from "undici";

setGlobalDispatcher(new Agent({ pipelining: 0 }));
