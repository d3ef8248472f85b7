// Drawing. Every view is a function that describes the page as it should be, and redraw brings the
// document into line. Elements are kept, so polling disturbs no click, focus, scroll or selection.
// Strings only ever become text nodes: the page's policy forbids each way of turning one into markup.

const svgNamespace = 'http://www.w3.org/2000/svg';

// h describes an element by "tag.class.class", optional properties, and children. Absent children are left out.
// The property key tells it from its siblings. With the property version, its one child is a function,
// which is called again only when the version or the language changes.
function h(selector, ...children) {
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  return new Description(selector, properties, children);
}

class Description {
  constructor(selector, { key, version, ...properties }, children) {
    this.selector = selector;
    this.identity = `${selector} ${key ?? properties.id ?? ''}`;
    this.version = version;
    this.language = preferences.language;
    this.properties = properties;
    this.children = children;
  }
}

// patch gives an element the children described, reusing those that it has.
function patch(parent, children) {
  const wanted = children.flat(Infinity).filter((child) => child != null && child !== false && child !== '');
  const spare = Map.groupBy([...parent.childNodes].reverse(), (node) => node.description?.identity);
  const nodes = wanted.map((child) => spare.get(child.identity)?.pop() ?? create(parent, child));
  for (const unused of spare.values()) unused.forEach((node) => node.remove());

  let next = parent.firstChild;
  nodes.forEach((node, i) => {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (wanted[i] instanceof Description) update(node, wanted[i]);
    else if (node.data !== String(wanted[i])) node.data = wanted[i];
  });
}

function create(parent, child) {
  if (!(child instanceof Description)) return document.createTextNode(child);
  const [tag, ...classes] = child.selector.split('.');
  const isDrawing = tag === 'svg' || parent.namespaceURI === svgNamespace;
  const element = isDrawing ? document.createElementNS(svgNamespace, tag) : document.createElement(tag || 'div');
  element.classList.add(...classes.filter(Boolean));
  return element;
}

function update(element, description) {
  const before = element.description;
  const { value, ...properties } = description.properties;
  element.description = description;
  for (const name in { ...before?.properties, ...properties }) {
    const changed = name !== 'value' && properties[name] !== before?.properties[name];
    if (changed) setProperty(element, name, properties[name]);
  }
  const { version, language, children } = description;
  if (version === undefined) patch(element, children);
  else if (version !== before?.version || language !== before.language) patch(element, [children[0]()]);

  // A select takes a value only once it has its options.
  const needsValue = value !== undefined && (!before || element.value !== value);
  if (needsValue) element.value = value;
}

function setProperty(element, name, value) {
  if (name.startsWith('on') || name === 'checked') element[name] = value;
  else if (name.startsWith('--')) element.style.setProperty(name, value);
  else if (value === false || value == null) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? '' : value);
}

let afterwards = [];

// afterDrawing has a view do something once it is in the document.
function afterDrawing(action) {
  afterwards.push(action);
}

function redraw() {
  const root = document.documentElement;
  root.lang = preferences.language === 'zh' ? 'zh-Hans' : 'en';
  root.dataset.theme = preferences.theme ?? '';
  patch(document.getElementById('app'), [pageView()]);
  dropUnusedResources();
  const actions = afterwards;
  afterwards = [];
  actions.forEach((action) => action());
}

// drawing wraps a handler so that the page is redrawn after it.
function drawing(handler) {
  return (event) => {
    handler(event);
    redraw();
  };
}

const focusOn = (selector) => document.querySelector(selector)?.focus();
const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
