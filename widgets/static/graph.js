// GraphView and BackwardStepper: fields above a player.

import { form } from "./form.js";
import { graphParts } from "./graph_parts.js";
import { view } from "./link.js";
import { widgetRoot } from "./shell.js";

export default view((link) => widgetRoot(link, form(link), ...graphParts(link)));
