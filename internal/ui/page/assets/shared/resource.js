// Data that views wait for. A resource lives for as long as each drawing of the page uses it.

const resources = new Map();
const retryWait = 2000;

// use returns the resource of a name, whose value is undefined until load has resolved. It loads again
// when stamp changes, and every so many milliseconds if asked to. load is given the value before.
function use(name, load, { stamp, every } = {}) {
  if (!resources.has(name)) resources.set(name, new Resource());
  const resource = resources.get(name);
  Object.assign(resource, { load, stamp, every, used: true });
  if (!resource.current) resource.refresh();
  return resource;
}

function dropUnusedResources() {
  for (const [name, resource] of resources) {
    if (!resource.used) {
      resources.delete(name);
      resource.dropped = true;
    }
    resource.used = false;
  }
}

class Resource {
  // current says that the value, or the error, belongs to the latest stamp.
  get current() {
    return this.loaded !== undefined && this.loaded.stamp === this.stamp;
  }

  async refresh() {
    if (this.loading || this.dropped) return;
    clearTimeout(this.timer);
    const { stamp, value, error, current } = this;
    const began = performance.now();
    this.loading = true;
    try {
      this.value = await this.load(value);
      this.error = undefined;
    } catch (failure) {
      this.error = failure.message;
    }
    this.loading = false;
    this.loaded = { stamp };
    const wait = this.error ? retryWait : this.every;
    // A huge run must not starve its own batch.
    if (wait) this.refreshIn(Math.max(wait, 4 * (performance.now() - began)));
    if (!current || this.value !== value || this.error !== error) redrawUnlessPressed();
  }

  refreshIn(wait) {
    this.timer = setTimeout(() => (document.hidden ? this.refreshIn(wait) : this.refresh()), wait);
  }
}

// shown draws a resource by view once it has a value, and its error above that.
function shown({ value, error }, view) {
  return [
    error && h('', { role: 'alert' }, notice('failed', translate(error))),
    value === undefined ? !error && empty(t('Loading…')) : view(value),
  ];
}

// While a link is pressed, news must not move it from under the pointer.
const press = { held: false, missed: false };

function redrawUnlessPressed() {
  press.missed = press.held;
  if (!press.held) redraw();
}

function release() {
  press.held = false;
  if (press.missed) setTimeout(redrawUnlessPressed); // The click comes first.
}

addEventListener('pointerdown', (event) => {
  press.held = event.button === 0 && event.target.closest('a, button') !== null;
});
for (const end of ['pointerup', 'pointercancel', 'blur']) addEventListener(end, release);
