// Forms of settings. Their edits outlast a visit to another view.

const forms = new Map();

// formOf returns the form of the settings that the server has at a path.
function formOf(path) {
  if (!forms.has(path)) forms.set(path, new Form(path));
  return forms.get(path);
}

const sameValue = (a, b) => JSON.stringify(a) === JSON.stringify(b);

// A Form holds the edits to some settings until they are saved. Each edit notes the value that it
// replaces, so that the server can tell if someone else has changed that meanwhile.
class Form {
  constructor(path) {
    this.path = path;
    this.edits = new Map();
    // typed holds the text of each number field that has been typed in, and faults what is wrong with it.
    this.typed = new Map();
    this.faults = new Map();
    // saves counts the attempts to save, after each of which the file may hold something else.
    this.saves = 0;
  }

  get data() {
    return this.resource.value;
  }

  saved(key) {
    return this.data.settings[key]?.saved ?? null;
  }

  // get returns a key's value in the form, which is null where it inherits.
  get(key) {
    return this.edits.has(key) ? this.edits.get(key).value : this.saved(key);
  }

  set(key, value) {
    const { path, saved, effective } = this.data.settings[key];
    const first = this.edits.get(key) ?? { path, was: saved, inherited: effective };
    this.edits.set(key, { ...first, value });
    this.outcome = null;
    // During a save, going back to the old value is an edit too.
    if (!this.saving) this.dropIdleEdits();
  }

  dropIdleEdits() {
    for (const [key, { value }] of this.edits) {
      if (sameValue(withoutPlaces(value), this.saved(key))) this.edits.delete(key);
    }
  }

  discard() {
    for (const map of [this.edits, this.typed, this.faults]) map.clear();
    this.outcome = null;
  }

  async save() {
    if (this.saving || this.edits.size === 0) return;
    const sent = new Map(this.edits);
    this.saving = true;
    redraw();
    try {
      if (this.faults.size > 0) throw new Error(`${t('Nothing was saved.')} ${[...this.faults.values()][0]()}`);
      const { conflicts } = await api('settings', [...sent.values()]);
      const data = await api(this.path);
      this.resource.value = data;
      if (conflicts.length > 0) this.reportConflicts(conflicts);
      else this.settle(sent);
    } catch (error) {
      this.outcome = { tone: 'failed', words: () => translate(error.message) };
    }
    this.saving = false;
    this.saves++;
    this.dropIdleEdits();
    redraw();
  }

  // settle forgets the edits that were saved, and keeps those that were made during the save.
  settle(sent) {
    for (const [key, edit] of sent) {
      if (this.edits.get(key) === edit) {
        this.edits.delete(key);
      } else {
        this.rebase(key);
      }
    }
    this.dropIdleEdits();
    for (const key of this.typed.keys()) {
      if (!this.edits.has(key) && !this.faults.has(key)) this.typed.delete(key);
    }
    this.outcome = this.edits.size > 0
      ? { tone: 'warning', words: () => t('Your later changes are not saved yet.') }
      : { tone: 'passed', words: () => t('Saved. The next task to start will use it.') };
  }

  reportConflicts(paths) {
    const keys = [...this.edits.keys()].filter((key) => paths.includes(this.edits.get(key).path.join('.')));
    const changes = keys.map((key) => `${key} = ${settingText(this.saved(key))}`).join('; ');
    keys.forEach((key) => this.rebase(key));
    const words = () =>
      t('Nothing was saved, as this was changed elsewhere: {0}. Save again to replace it, or discard.', changes);
    this.outcome = { tone: 'failed', words };
  }

  // rebase makes an edit replace what the file holds now.
  rebase(key) {
    const edit = this.edits.get(key);
    if (edit) this.edits.set(key, { ...edit, was: this.saved(key), value: withoutPlaces(edit.value) });
  }

  // draw loads the settings. fields returns their controls, and any doubts about what the edits would give.
  draw(fields) {
    this.resource = use(this.path, () => api(this.path));
    const onsubmit = (event) => {
      event.preventDefault();
      this.save();
    };
    return shown(this.resource, (data) => {
      const { controls, doubts = [] } = fields(this);
      return h('form.stack', { onsubmit }, warnings(data.warnings), controls, this.saveBar(doubts));
    });
  }

  saveBar(doubts) {
    const edited = this.edits.size > 0;
    const resting = edited ? t('Unsaved changes') : t('Saves go to {0}', this.data.file);
    const words = this.saving ? t('Saving…') : (this.outcome?.words() ?? resting);
    const doubted = doubts.length > 0 && (edited || this.outcome?.tone === 'passed');
    const discard = { id: 'discard', type: 'button', disabled: this.saving, onclick: drawing(() => this.discard()) };
    return h('.savebar',
      h('', { role: 'status' },
        h('p', { 'data-tone': this.outcome?.tone ?? '' }, words),
        doubted && h('p', { 'data-tone': 'warning' }, translate(doubts[0]))),
      edited && h('button.quiet', discard, t('Discard')),
      h('button.primary', { id: 'save', 'aria-disabled': (!edited || this.saving) && 'true' },
        edited && doubted ? t('Save anyway') : t('Save')));
  }

  // note says what stands between a key's saved value and its effect.
  note(key) {
    const { overriddenBy, effective } = this.data.settings[key];
    return overriddenBy && h('span.note', t('{0} overrides this with {1}', overriddenBy, settingText(effective)));
  }
}

// withoutPlaces returns a value as the file would hold it. The items of an edited list note where they came from.
function withoutPlaces(value) {
  return Array.isArray(value) ? value.map(({ from, ...item }) => item) : value;
}

function settingText(value) {
  if (Array.isArray(value)) return value.map((route) => Object.values(route).join(' ')).join(', ');
  return value === '' || value == null ? t('none') : t(String(value));
}

const inheritLabel = (value) => (value === undefined ? t('inherit') : `${t('inherit')} (${value || t('none')})`);

// dropdown offers to inherit, which is null, and then each [value, label].
function dropdown(properties, inherited, options, value, choose) {
  const unlisted = value != null && !options.some(([offered]) => offered === value);
  const all = [['', inheritLabel(inherited)], ...(unlisted ? [[value, value]] : []), ...options];
  return select(properties, all, value ?? '', drawing((chosen) => choose(chosen || null)));
}
