// A run's tasks, each as a row with its attempts along the run's time.

// Rows are drawn a page at a time, as they scroll near.
const pageOfRows = 200;

// wasVetoed also holds for a task that passed after a veto.
const wasVetoed = (task) => isVetoed(task) || task.attempts?.some((attempt) => attempt.cause === 'review');

// filters returns the test of each choice of what to show.
function filters() {
  return {
    __proto__: null,
    ...Object.fromEntries(statuses.map((status) => [status, (task) => task.status === status])),
    escalated: isEscalated,
    unverified: isUnverified,
    vetoed: wasVetoed,
    unchanged: (task) => task.unchanged,
  };
}

class Timeline {
  constructor(view) {
    this.view = view;
    this.limit = pageOfRows;
    this.nearEnd = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && this.showMore(), {
      rootMargin: '600px',
    });
  }

  showMore() {
    this.limit += pageOfRows;
    redraw();
  }

  draw() {
    const { run, selected } = this.view;
    this.matches = this.matching();
    this.cursor = selected || this.cursor;
    const at = this.matches.findIndex((task) => task.id === this.cursor);
    if (at >= this.limit && at < this.limit + pageOfRows) this.limit += pageOfRows;
    const rows = this.matches.slice(0, this.limit);
    const left = this.matches.length - rows.length;
    // Tab stops at one row, and the arrow keys lead to the others.
    const tabStop = rows[at] ?? rows[0];
    const more = left > 0 && t('Show more ({0} left)', left);
    if (more) afterDrawing(() => this.nearEnd.observe(document.querySelector('.more')));
    return h('section.card.timeline', { 'aria-label': t('Tasks'), '--total': Math.max(run.seconds, 0.001) },
      this.toolbar(),
      h('.axis', { 'aria-hidden': 'true' },
        h('.ticks', h('span', '0'), h('span', duration(run.seconds / 2)), h('span', duration(run.seconds)))),
      h('.rows', rows.map((task) => this.row(task, task === tabStop))),
      rows.length === 0 && empty(t('No task matches.')),
      more && h('button.more', { onclick: () => this.showMore() }, more));
  }

  toolbar() {
    const { query } = this.view;
    const change = (name) => (value) => {
      this.limit = pageOfRows;
      setQuery(name, value);
    };
    const kinds = [['', t('All tasks')], ...Object.keys(filters()).map((name) => [name, t(name)])];
    const orders = [['', t('In order')], ['cost', t('Costliest first')], ['time', t('Slowest first')]];
    return h('.toolbar',
      h('input', {
        type: 'search',
        placeholder: t('Filter tasks'),
        'aria-label': t('Filter tasks'),
        value: query.get('q') ?? '',
        oninput: ({ target }) => change('q')(target.value),
      }),
      select({ id: 'show', 'aria-label': t('Show') }, kinds, query.get('show') ?? '', change('show')),
      select({ id: 'sort', 'aria-label': t('Sort') }, orders, query.get('sort') ?? '', change('sort')),
      h('.legend', tierNames.map((tier) => h('span', { 'data-tone': tier }, t(tier))), h('span.lost', t('failed'))));
  }

  // matching returns the tasks that the address asks for, in its order, each followed by its children.
  matching() {
    const { run, query, source } = this.view;
    const measure = {
      __proto__: null,
      cost: (task) => task.usage.costUSD ?? 0,
      time: (task) => run.secondsOf(task),
    }[query.get('sort')];
    const roots = measure ? run.result.tasks.toSorted((a, b) => measure(b) - measure(a)) : run.result.tasks;
    const tasks = withChildren(roots).filter(filters()[query.get('show')] ?? (() => true));

    const simplify = (text) => text.replace(/\s+/g, ' ').trim().toLowerCase();
    const words = simplify(query.get('q') ?? '');
    if (!words) return tasks;
    const prompts = use(`prompts ${run.result.run}`, source.prompts, { stamp: run.tasks.size }).value ?? {};
    const textOf = (task) => [task.id, task.model, task.tier, prompts[task.id] ?? task.prompt, task.files].join(' ');
    return tasks.filter((task) => simplify(textOf(task)).includes(words));
  }

  row(task, isTabStop) {
    const { run, selected } = this.view;
    const properties = {
      key: task.id,
      version: run,
      href: this.view.link(task.id),
      tabindex: isTabStop ? 0 : -1,
      'aria-current': task.id === selected && 'true',
      'data-task': task.id,
      '--depth': task.id.split('/').length - 1,
    };
    const begun = Boolean(task.started) && task.status !== 'pending';
    return h('a.row', properties, () => [
      mark(task.status),
      h('span.what', h('span.name', h('b', task.id), h('span', task.prompt)), flags(task)),
      h('span.tier', badge(task.tier)),
      h('span.track', bar(run, task, task, 'waiting'), task.attempts?.map((one) => bar(run, task, one, one.tier))),
      h('span.figure.time', begun && duration(run.secondsOf(task))),
      h('span.figure.cost', begun && cost(task.usage)),
    ]);
  }

  rowOf(id) {
    return id ? document.querySelector(`.row[data-task="${CSS.escape(id)}"]`) : null;
  }

  // neighbour returns the task after or before one, or the first if the filter hides that one.
  neighbour(id, by) {
    const at = this.matches.findIndex((task) => task.id === id);
    return this.matches[at < 0 ? 0 : at + by];
  }
}

// flags draws what a status alone does not tell.
function flags(task) {
  return [
    task.cause === 'dropped' && badge('skipped', t('dropped')),
    isVetoed(task) && badge('failed', t('vetoed')),
    task.unchanged && badge('skipped', t('unchanged')),
    isUnverified(task) && badge('warning', t('unverified')),
    task.trial?.resolved === true && badge('passed', t('hidden tests pass')),
    task.trial?.resolved === false && badge('failed', t('hidden tests fail')),
  ];
}

function bar(run, task, span, tone) {
  if (!span.started) return null;
  const start = run.offset(task, Date.parse(span.started));
  const end = run.offset(task, span.status === 'running' ? run.now : Date.parse(span.ended));
  return h('span.bar', { 'data-tone': tone, 'data-status': span.status, '--start': start, '--length': end - start });
}
