import { render } from "preact";

render(<h1>turnbox</h1>, document.body);
