// The page of dsr ui: its way to the server, its forms and its navigation.

const token = new URLSearchParams(location.search).get('token');

async function api(path, body) {
  const request = { headers: { Authorization: 'Bearer ' + token } };
  if (body !== undefined) Object.assign(request, { method: 'POST', body: JSON.stringify(body) });
  const response = await fetch('/api/' + path, request).catch(() => {
    throw new Error(t('dsr ui has stopped. Start it again, and open the address that it prints.'));
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

// watch shows what a path holds for as long as parent is on the page. It asks
// again after the milliseconds that show returns, if it returns any.
function watch(parent, path, show) {
  const fault = h('', { role: 'alert', hidden: true }), content = h('.stack', empty(t('Loading…')));
  fill(parent, fault, content);
  let wait;
  (async function poll() {
    if (!content.isConnected) return;
    try {
      const began = performance.now();
      if (!wait || !document.hidden) {
        wait = show(await api(path), content);
        wait &&= Math.max(wait, 4 * (performance.now() - began)); // A huge run must not starve its own batch.
      }
      fault.hidden = true;
    } catch (error) {
      if (!wait) fill(content);
      fill(fault, notice('failed', error.message)).hidden = false;
      wait ||= 2000;
    }
    if (wait) setTimeout(poll, wait);
  })();
}

// Edits outlast a visit to another view, and a change of language.
const drafts = {};

// A Form holds the edits to some settings until they are saved.
class Form {
  // path serves the settings, and render draws their fields. pathOf gives a key's place in the file.
  constructor(parent, path, pathOf, render) {
    Object.assign(this, { path, pathOf, render, edits: drafts[path] ??= new Map() });
    this.fields = h('.stack');
    this.message = h('span', { role: 'status' });
    this.discard = h('button.quiet', { type: 'button', onclick: () => { this.edits.clear(); this.draw(); } }, t('Discard'));
    this.button = h('button.primary', { id: 'save' }, t('Save'));
    const form = h('form.stack', { onsubmit: (event) => { event.preventDefault(); this.save(); } },
      this.fields, h('.savebar', this.message, this.discard, this.button));
    watch(parent, path, (data, content) => { this.data = data; this.draw(); fill(content, form); });
  }

  saved(key) { return this.data.settings[key].saved ?? null; }

  // get returns a key's value in the form, which is null where it inherits.
  get(key) { return this.edits.has(key) ? this.edits.get(key) : this.saved(key); }

  set(key, value) {
    if (JSON.stringify(value) === JSON.stringify(this.saved(key))) this.edits.delete(key);
    else this.edits.set(key, value);
    this.say();
  }

  say(tone, text) {
    this.button.disabled = this.discard.hidden = this.edits.size === 0;
    this.message.dataset.tone = tone ?? '';
    fill(this.message, text ?? (this.edits.size ? t('Unsaved changes') : t('Saves go to {0}', this.data.file)));
  }

  draw() {
    const focused = document.activeElement.id;
    fill(this.fields, this.data.warnings?.map((warning) => notice('warning', warning)), this.render(this));
    document.getElementById(focused)?.focus();
    this.say();
  }

  async save() {
    try {
      await api('settings', [...this.edits].map(([key, value]) => ({ path: this.pathOf(key), value })));
      this.data = await api(this.path);
      this.edits.clear();
      this.draw();
      this.say('passed', t('Saved. The next task to start will use it.'));
    } catch (error) {
      this.say('failed', error.message);
    }
  }

  // override says where a higher layer sets a key, if one does.
  override(key) {
    const { overriddenBy, effective } = this.data.settings[key];
    const value = Array.isArray(effective) ? effective.map((route) => Object.values(route).join(' ')).join(', ') : effective;
    return overriddenBy && h('span.override', t('{0} overrides this with {1}', overriddenBy, value === '' || value == null ? t('none') : value));
  }
}

// dropdown offers "inherit", which is null, and then each [value, label].
function dropdown(properties, inherit, options, value, choose) {
  if (value != null && !options.some(([offered]) => offered === value)) options = [[value, value], ...options];
  const select = h('select', { ...properties, onchange: () => choose(select.value || null) },
    h('option', { value: '' }, inherit ? `${t('inherit')} (${inherit})` : t('inherit')),
    options.map(([offered, label]) => h('option', { value: offered }, label)));
  select.value = value ?? '';
  return select;
}

const views = { runs: runsView, stats: statsView, routing: routingView, tools: toolsView };

function navigate() {
  const [, name, id] = location.hash.split('/');
  const current = Object.hasOwn(views, name) ? name : 'runs';
  const labels = () => ({ runs: t('Runs'), stats: t('Stats'), routing: t('Routing'), tools: t('Tools') });
  const byKeyboard = document.activeElement.matches('nav a:focus-visible');
  frame(() => h('nav', Object.entries(labels()).map(([view, label]) =>
    h('a', { href: '#/' + view, 'aria-current': view === current && 'page' }, label))), (main) => {
    document.title = `${labels()[current]} · dsr`;
    views[current](main, id);
  });
  if (byKeyboard) document.querySelector('nav [aria-current]').focus();
}

addEventListener('hashchange', navigate);
navigate();
