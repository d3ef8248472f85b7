// Addresses. All that says which view is shown stands after the "#", so reload, Back and a sent link work.

// address returns the parts of the path, and the query.
function address() {
  const [path, ...query] = location.hash.slice(1).split('?');
  return { path: path.split('/').filter(Boolean).map(decodePart), query: new URLSearchParams(query.join('?')) };
}

function decodePart(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // It was typed with a bare "%".
  }
}

function linkTo(path, query = '') {
  const parts = path.map(encodeURIComponent).join('/');
  return String(query) ? `#/${parts}?${query}` : `#/${parts}`;
}

// replaceAddress goes to a link without a step in the history.
function replaceAddress(link) {
  location.replace(link);
  redraw();
}

// setQuery changes one field of the query. An empty value removes it.
function setQuery(name, value) {
  const { path, query } = address();
  if (value) query.set(name, value);
  else query.delete(name);
  replaceAddress(linkTo(path, query));
}
