// Where the reader is: `#/tasks/ID/TAB?name=value`. A fragment never reaches a server.

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function here() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { path: path.split("/").map(decoded), params: new URLSearchParams(query.join("?")) };
}

export function link(path, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value));
  return `#/${path.map(encodeURIComponent).join("/")}${query.size ? `?${query}` : ""}`;
}

/** Change the address, so that it can be shared, and leave the page as it is. */
export function note(changes, path = here().path) {
  const params = { ...Object.fromEntries(here().params), ...changes };
  history.replaceState(null, "", link(path, params));
}
