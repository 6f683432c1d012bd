// A browser never frees a module, and anywidget imports one for each widget. So that one is only
// this, and the widget's own script is imported once for all widgets of its kind.

const modules = (globalThis[Symbol.for("autograd-tutor modules")] ??= new Map());

function imported(script) {
  if (!modules.has(script)) {
    const url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
    modules.set(script, import(url).finally(() => URL.revokeObjectURL(url)));
  }
  return modules.get(script);
}

// JupyterLab holds on to a widget's model even after it is closed. The model in turn remembers what
// it was before its latest change, so the last of these is a light one.
const EMPTIED = ["_script", "_css", "_playbook", "_timeline", "_frame", "_view", "_fields"];

export default {
  initialize({ model }) {
    return () => EMPTIED.forEach((trait) => model.set(trait, null));
  },

  async render(view) {
    return (await imported(view.model.get("_script"))).default(view);
  },
};
