// The routing form, and the box that scores a task.

const routeKeys = ['provider', 'model', 'reasoningEffort'];

function routingView() {
  const form = formOf('routing');
  return [h('h1', t('Routing')), h('.routing', h('.stack', form.draw(routingFields)), scoreBox(form))];
}

// routingFields draws the form by the server's preview of what saving it would give.
function routingFields(form) {
  const edits = [...form.edits.values()];
  const stamp = JSON.stringify([edits, form.saves]);
  const { value, error } = use('preview', () => api('preview', edits), { stamp });
  const preview = value ?? { routes: {}, effective: {}, inherited: {} };
  const problem = form.faults.size === 0 && (error ?? preview.problem);
  return {
    controls: [
      h('.card', defaultRoute(form, preview), tierNames.map((tier) => tierRoutes(form, preview, tier))),
      scoringRules(form, preview),
      problem && notice('failed', h('b', t('dsr can’t run with these settings.')), '\n', translate(problem)),
    ],
    doubts: Object.values(preview.routes).flat().flatMap((route) => route.warnings),
  };
}

const field = (label, control, ...notes) => h('label.field', h('span.label', label), control, notes);
const providerOf = (form, name) => form.data.providers.find((provider) => provider.name === name);
const lists = (provider, model) => provider?.models.some(({ name }) => name === model);

// routeFields draws the controls of a route, which holds null for what it inherits. change is given the keys
// that the user's choice alters. tier names the preset model to take when a new provider lacks the old one.
function routeFields(form, { id, route, inherited, tier, change }) {
  const { providers, efforts: allEfforts } = form.data;
  const models = providerOf(form, route.provider ?? inherited.provider)?.models ?? [];
  const efforts = models.find(({ name }) => name === (route.model ?? inherited.model))?.efforts ?? allEfforts;
  const providerLabel = ({ name, ready }) => (ready ? name : `${name} · ${t('not set up')}`);
  const chooseProvider = (name) => {
    const provider = providerOf(form, name ?? inherited.provider);
    const fits = lists(provider, route.model ?? inherited.model);
    const usual = name && tier ? (provider.preset[tier] ?? provider.models[0]?.name ?? null) : null;
    change(fits ? { provider: name } : { provider: name, model: usual });
  };
  const note = (key) => form.data.settings[id + key] && form.note(id + key);
  return [
    field(t('Provider'),
      dropdown({ id: id + 'provider' }, inherited.provider,
        providers.map((provider) => [provider.name, providerLabel(provider)]), route.provider, chooseProvider),
      note('provider')),
    field(t('Model'),
      h('input', {
        id: id + 'model',
        list: id + 'models',
        autocomplete: 'off',
        spellcheck: 'false',
        placeholder: inheritLabel(inherited.model),
        value: route.model ?? '',
        oninput: drawing(({ target }) => change({ model: target.value.trim() || null })),
      }),
      h('datalist', { id: id + 'models' }, models.map(({ name }) => h('option', { value: name }))),
      note('model')),
    tier && field(t('Effort'),
      dropdown({ id: id + 'reasoningEffort' }, inherited.reasoningEffort, efforts.map((effort) => [effort, effort]),
        route.reasoningEffort, (reasoningEffort) => change({ reasoningEffort })),
      note('reasoningEffort')),
  ];
}

// ownRoute returns the arguments of routeFields for a route whose keys are settings of their own.
function ownRoute(form, preview, id, tier) {
  const each = (valueOf) => Object.fromEntries(routeKeys.map((key) => [key, valueOf(id + key)]));
  const change = (changes) => Object.entries(changes).forEach(([key, value]) => form.set(id + key, value));
  return { id, tier, change, route: each((key) => form.get(key)), inherited: each((key) => preview.inherited[key]) };
}

function routeRow(name, about, ...body) {
  return h('fieldset.tier-row', { key: about.key, 'aria-label': name },
    h('.about', about.title, h('.muted', about.words)), h('.stack', body));
}

function defaultRoute(form, preview) {
  const own = ownRoute(form, preview, '');
  const change = (changes) => {
    if ('provider' in changes) keepTiersProviders(form, preview, changes.provider ?? preview.inherited.provider);
    own.change(changes);
  };
  const about = { key: 'default', title: h('b', t('Default')), words: t('what tiers inherit') };
  return routeRow(t('Default'), about, h('.route', routeFields(form, { ...own, change })));
}

// keepTiersProviders keeps each tier that names its own model with the provider that has it.
function keepTiersProviders(form, preview, next) {
  for (const tier of tierNames) {
    const [providerKey, modelKey] = [`tiers.${tier}.provider`, `tiers.${tier}.model`];
    const model = form.get(modelKey);
    const stranded = model && !form.get(providerKey) && !lists(providerOf(form, next), model);
    if (stranded) form.set(providerKey, preview.effective[providerKey] ?? null);
  }
}

function tierRoutes(form, preview, tier) {
  const id = `tiers.${tier}.`;
  const { easyThreshold = '…', hardThreshold = '…' } = preview.effective;
  const range = { easy: `≤ ${easyThreshold}`, medium: t('in between'), hard: `≥ ${hardThreshold}` }[tier];
  const about = { key: tier, title: badge(tier), words: t('score {0}', range) };
  return routeRow(t(tier), about,
    h('.route', routeFields(form, ownRoute(form, preview, id, tier))),
    fallbackFields(form, preview, tier),
    h('.result', { id: id + 'result' }, preview.routes[tier]?.map(resultingRoute)));
}

function resultingRoute(route, i) {
  const { price } = route;
  const priceText = price ? t('${0} in, ${1} out per million tokens', price.input, price.output) : t('price unknown');
  return [
    h('p', i === 0 ? t('Uses') : t('then'), ' ', h('b', routeName(route)), ' ', h('span.muted', priceText)),
    route.warnings.map((warning) => h('p.note', translate(warning))),
  ];
}

function fallbackFields(form, preview, tier) {
  const key = `tiers.${tier}.fallback`;
  const placed = (item, from) => ({ ...item, from });
  const list = (form.edits.has(key) ? form.get(key) : form.saved(key)?.map(placed)) ?? [];
  const inherited = Object.fromEntries(routeKeys.map((name) => [name, preview.effective[`tiers.${tier}.${name}`]]));
  const withoutNulls = (item) => Object.fromEntries(Object.entries(item).filter(([, value]) => value != null));
  const setList = (items) => form.set(key, items.length > 0 ? items.map(withoutNulls) : null);
  const item = (route, i) => {
    const change = (changes) => setList(list.with(i, { ...route, ...changes }));
    const remove = drawing(() => setList(list.toSpliced(i, 1)));
    return h('.route.fallback', { role: 'group', 'aria-label': t('Fallback {0}', i + 1) },
      h('b', t('Fallback {0}', i + 1)),
      routeFields(form, { id: `${key}.${i}.`, route, inherited, tier, change }),
      h('button.quiet', { type: 'button', onclick: remove, ...named(t('Remove')) }, '✕'));
  };
  const add = drawing(() => setList([...list, { provider: inherited.provider, model: inherited.model }]));
  return [
    list.map(item),
    form.note(key),
    h('button.link', { type: 'button', id: `tiers.${tier}.add`, onclick: add }, t('Add a fallback')),
  ];
}

function scoringRules(form, preview) {
  const choices = [['first', t('first: follow-ups keep the tier')], ['every', t('every: on each message')]];
  const reclassify = dropdown({ id: 'reclassify' }, preview.inherited.reclassify, choices,
    form.get('reclassify'), (value) => form.set('reclassify', value));
  const about = { title: h('b', t('Scoring')), words: t('which tier a task gets') };
  return h('.card.scoring', routeRow(t('Scoring'), about, h('.route',
    numberField(form, preview, 'easyThreshold', t('Easy at or below')),
    numberField(form, preview, 'hardThreshold', t('Hard at or above')),
    field(t('Score again'), reclassify, form.note('reclassify')))));
}

// numberField is a text field, since a browser's number field drops what it can't read without a word.
function numberField(form, preview, key, label) {
  const oninput = drawing(({ target }) => {
    const text = target.value.normalize('NFKC').replace('−', '-').trim();
    const isNumber = /^[+-]?(\d+\.?\d*|\.\d+)$/.test(text);
    form.typed.set(key, target.value);
    form.faults.delete(key);
    if (text && !isNumber) form.faults.set(key, () => t('“{0}” is not a number. Write one such as 2.5.', text));
    form.set(key, isNumber ? Number(text) : text || null);
  });
  const fault = form.faults.get(key)?.();
  const input = h('input', {
    id: key,
    autocomplete: 'off',
    placeholder: inheritLabel(preview.inherited[key]?.toString()),
    'aria-invalid': fault && 'true',
    value: form.typed.get(key) ?? String(form.get(key) ?? ''),
    oninput,
  });
  return field(label, input, fault && h('span.reason', fault), form.note(key));
}

let taskToTry = '';

function scoreBox(form) {
  const task = taskToTry;
  const stamp = `${form.saves} ${task}`;
  const verdict = task.trim()
    ? shown(use('score', () => api('score', task), { stamp }), scoreView)
    : h('p.muted', t('Type a task to see its route under the saved settings. No model is asked.'));
  const input = h('textarea', {
    id: 'try',
    rows: 4,
    'aria-label': t('Try a task'),
    placeholder: t('refactor the auth module and audit security'),
    value: task,
    oninput: drawing(({ target }) => (taskToTry = target.value)),
  });
  return h('aside.card.try', h('h2', t('Try a task')),
    h('.stack', input, h('.stack', { id: 'verdict', 'aria-live': 'polite' }, verdict)));
}

function scoreView({ score, reasons, mode, ladder: [first, ...above] }) {
  return [
    h('.title', h('span.value', scoreText(score)), badge(first.tier)),
    reasons?.length > 0 && h('.line', reasons.map((reason) => chip(translateReason(reason)))),
    h('dl',
      fact(t('Route'), routeName(first.routes[0])),
      fact(t('Mode'), mode),
      above.map((rung) => fact(t('If it fails'), routeName(rung.routes[0])))),
  ];
}
