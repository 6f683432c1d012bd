// GraphView and BackwardStepper: fields above a player.

import { graphParts } from "./graph_parts.js";
import { view } from "./link.js";
import { form, widgetRoot } from "./shell.js";

export default view((link) => widgetRoot(link, form(link), ...graphParts(link)));
