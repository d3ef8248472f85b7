// The routing form, and the box that scores a task.

const routeKeys = ['provider', 'model', 'reasoningEffort'];

function routingView(main) {
  const box = scoreBox(), body = h('');
  fill(main, h('h1', t('Routing')), h('.routing', body, box.element));
  new Form(body, 'routing', (key) => key.split('.'), (form) => {
    box.refresh();
    return [h('.card', defaultRoute(form), tierNames.map((tier) => tierRoutes(form, tier))), scoringRules(form)];
  });
}

const field = (label, control, ...notes) => h('label.field', h('span.label', label), control, notes);

// inherited returns what a key falls back to, where the server can tell.
function inherited(form, key) {
  const { saved, effective, overriddenBy } = form.data.settings[key];
  return saved == null && !overriddenBy ? effective : null;
}

// routeFields draws the dropdowns of one route. They offer only what goes
// together, and change is given the whole route, with null for what it inherits.
function routeFields(form, id, route, parent, change, keys = routeKeys) {
  const modelsOf = (r) => form.data.providers.find((p) => p.name === (r.provider ?? parent.provider))?.models ?? [];
  const effortsOf = (r) => modelsOf(r).find((m) => m.name === (r.model ?? parent.model))?.efforts ?? form.data.efforts;
  const choose = (key) => (value) => {
    const next = { ...route, [key]: value };
    if (key === 'provider' && !modelsOf(next).some((m) => m.name === (next.model ?? parent.model))) {
      next.model = value && (modelsOf(next)[0]?.name ?? null);
    }
    if (key !== 'reasoningEffort') next.reasoningEffort = nearest(next.reasoningEffort ?? parent.keptEffort, effortsOf(next), form.data.efforts);
    change(next);
    form.draw();
  };
  const choices = {
    provider: [t('Provider'), form.data.providers.map((p) => [p.name, p.ready ? p.name : `${p.name} · ${t('not set up')}`])],
    model: [t('Model'), modelsOf(route).map((m) => [m.name, m.name])],
    reasoningEffort: [t('Effort'), effortsOf(route).map((effort) => [effort, effort])],
  };
  return keys.map((key) => field(choices[key][0],
    dropdown({ id: id + key }, parent[key], choices[key][1], route[key], choose(key)),
    form.data.settings[id + key] && form.override(id + key)));
}

// nearest returns the effort that a model has which is closest to the one wanted.
function nearest(wanted, have, all) {
  const distance = (effort) => Math.abs(all.indexOf(effort) - all.indexOf(wanted) - 0.1);
  return wanted ? have.toSorted((a, b) => distance(a) - distance(b))[0] ?? null : null;
}

function defaultRoute(form) {
  const keys = ['provider', 'model'], route = { provider: form.get('provider'), model: form.get('model') };
  const parent = { provider: inherited(form, 'provider'), model: form.edits.has('provider') ? null : inherited(form, 'model') };
  return h('fieldset.tier-row', { 'aria-label': t('Default') }, h('.about', h('b', t('Default')), h('.muted', t('what tiers inherit'))),
    h('.route', routeFields(form, '', route, parent, (next) => keys.forEach((key) => form.set(key, next[key] ?? null)), keys)));
}

function tierRoutes(form, tier) {
  const { settings, rungs } = form.data, id = `tiers.${tier}.`;
  const top = (key) => (settings[key].overriddenBy ? null : form.get(key)) ?? settings[key].effective;
  const route = Object.fromEntries(routeKeys.map((key) => [key, form.get(id + key)]));
  const fallbacks = form.get(id + 'fallback') ?? [];
  // A tier that is not written at all has a stock effort. Once it is, it sends none unless told.
  const stock = !route.provider && !route.model && fallbacks.length === 0 ? inherited(form, id + 'reasoningEffort') || null : null;
  const parent = {
    provider: top('provider'), model: inherited(form, id + 'model') || top('model'),
    reasoningEffort: stock ?? (Object.values(route).some(Boolean) ? t('none') : null), keptEffort: stock,
  };
  const own = { provider: route.provider ?? parent.provider, model: route.model ?? parent.model, reasoningEffort: route.reasoningEffort ?? stock };
  const setFallbacks = (list) => {
    const written = list.map((fallback) => Object.fromEntries(Object.entries(fallback).filter(([, value]) => value)));
    form.set(id + 'fallback', written.length ? written : null);
    form.set(id + 'reasoningEffort', own.reasoningEffort);
    form.draw();
  };
  const low = settings.easyThreshold.effective, high = settings.hardThreshold.effective;
  const range = { easy: `≤ ${low}`, medium: t('in between'), hard: `≥ ${high}` }[tier];
  return h('fieldset.tier-row', { 'aria-label': t(tier) }, h('.about', badge(tier), h('.muted', t('score {0}', range))), h('.stack',
    h('.route', routeFields(form, id, route, parent, (next) => routeKeys.forEach((key) => form.set(id + key, next[key])))),
    fallbacks.map((fallback, i) => h('.route.fallback', { role: 'group', 'aria-label': t('Fallback {0}', i + 1) },
      h('b', t('Fallback {0}', i + 1)),
      routeFields(form, `${id}fallback.${i}.`, fallback, own, (next) => setFallbacks(fallbacks.with(i, next))),
      h('button.quiet', { type: 'button', 'aria-label': t('Remove'), title: t('Remove'), onclick: () => setFallbacks(fallbacks.toSpliced(i, 1)) }, '✕'))),
    form.override(id + 'fallback'),
    h('.title.spread',
      h('span.muted', t('In effect: {0}', rungs.find((rung) => rung.tier === tier).routes.map(routeName).join(' → '))),
      h('button.link', { type: 'button', id: id + 'add', onclick: () => setFallbacks([...fallbacks, { provider: own.provider, model: own.model }]) }, t('Add a fallback')))));
}

function scoringRules(form) {
  const threshold = (key, label) => field(label, h('input', {
    id: key, type: 'number', step: 'any', value: form.get(key), placeholder: inherited(form, key) ?? t('inherit'),
    oninput: ({ target }) => form.set(key, target.value === '' ? null : target.valueAsNumber),
  }), form.override(key));
  return h('.card', h('fieldset.tier-row', { 'aria-label': t('Scoring') }, h('.about', h('b', t('Scoring')), h('.muted', t('which tier a task gets'))),
    h('.route',
      threshold('easyThreshold', t('Easy at or below')), threshold('hardThreshold', t('Hard at or above')),
      field(t('Score again'), dropdown({ id: 'reclassify' }, inherited(form, 'reclassify'),
        [['first', t('first: follow-ups keep the tier')], ['every', t('every: on each message')]],
        form.get('reclassify'), (value) => form.set('reclassify', value)), form.override('reclassify')))));
}

function scoreBox() {
  const verdict = h('.stack', { id: 'verdict', 'aria-live': 'polite' });
  const input = h('textarea', { id: 'try', rows: 4, 'aria-label': t('Try a task'), placeholder: t('refactor the auth module and audit security'), oninput: refresh });
  async function refresh() {
    const task = input.value;
    const shown = task.trim() === '' ? h('p.muted', t('Type a task to see its route under the saved settings. No model is asked.'))
      : await api('score', task).then(describe, (error) => notice('failed', error.message));
    if (input.value === task) fill(verdict, shown);
  }
  const describe = ({ score, reasons, mode, ladder: [first, ...above] }) => [
    h('.title', h('span.value', String(+score.toFixed(2))), badge(first.tier)),
    reasons?.length > 0 && h('.line', reasons.map((reason) => h('span.chip', reason))),
    h('dl', h('dt', t('Route')), h('dd', routeName(first.routes[0])), h('dt', t('Mode')), h('dd', mode),
      above.map((rung) => [h('dt', t('If it fails')), h('dd', routeName(rung.routes[0]))])),
  ];
  return { element: h('aside.card.try', h('h2', t('Try a task')), h('.stack', input, verdict)), refresh };
}
