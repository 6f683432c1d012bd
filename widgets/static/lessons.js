// JupyterLab opens a file for a link that names this command. Its path starts at the server's root.
export function lessonLink(relative) {
  const folder = decodeURIComponent(location.pathname).match(/\/tree\/(.*\/)?[^/]*$/)?.[1] ?? "";
  const path = decodeURIComponent(new URL(relative, `file:///${encodeURI(folder)}`).pathname.slice(1));
  return { href: relative, "data-commandlinker-command": "docmanager:open", "data-commandlinker-args": JSON.stringify({ path }) };
}
