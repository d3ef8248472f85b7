// The view of one run, shared by the page and the report.

// Rows are drawn a page at a time, as they scroll near.
const pageOfRows = 200;

class RunView {
  // detailsOf resolves a task's id to its transcript and diff.
  constructor(parent, detailsOf) {
    this.rows = new Map();
    this.limit = pageOfRows;
    this.panel = new TaskPanel(detailsOf, () => this.select(null));
    const refilter = () => { this.limit = pageOfRows; this.drawRows(); };
    this.search = h('input', { type: 'search', placeholder: t('Filter tasks'), 'aria-label': t('Filter tasks'), oninput: refilter });
    this.status = h('select', { 'aria-label': t('Status'), onchange: refilter },
      h('option', { value: '' }, t('Any status')), statuses.map((status) => h('option', { value: status }, t(status))));
    this.head = h('.run-head');
    this.axis = h('.axis', { 'aria-hidden': 'true' });
    this.list = h('.rows', { onkeydown: (event) => this.step(event) });
    const showMore = () => { this.limit += pageOfRows; this.drawRows(); };
    this.more = h('button.more', { onclick: showMore, hidden: true });
    new IntersectionObserver((seen) => seen.at(-1).isIntersecting && showMore(), { rootMargin: '600px' }).observe(this.more);
    this.none = h('p.empty', { hidden: true }, t('No task matches.'));
    const legend = h('.legend', tierNames.map((tier) => h('span', { 'data-tone': tier }, t(tier))), h('span.lost', t('failed')));
    this.split = h('.split', { onkeydown: (event) => event.key === 'Escape' && this.select(null) },
      h('section.card.timeline', { 'aria-label': t('Tasks') },
        h('.toolbar', this.search, this.status, legend), this.axis, this.list, this.none, this.more),
      this.panel.element);
    fill(parent, this.head, this.split);
  }

  show(run) {
    const first = !this.run;
    this.run = run;
    this.now = run.status === 'running' ? Date.now() : Date.parse(run.ended);
    const flatten = (tasks) => tasks.flatMap((task) => [task, ...flatten(task.children ?? [])]);
    this.tasks = flatten(run.tasks);
    const total = Math.max(this.offset(this.now), 0.001);
    paint(this.head, [{ ...run, tasks: run.tasks.map((task) => task.status) }, total], () => this.summary(total));
    this.split.style.setProperty('--total', total);
    fill(this.axis, h('.ticks', [0, 0.5, 1].map((share) => h('span', duration(share * total)))));
    this.drawRows();
    if (first && run.tasks.length === 1 && matchMedia('(min-width: 1000px)').matches) this.selected = run.tasks[0].id;
    this.drawPanel();
  }

  // offset gives the seconds that the run had worked for at a time.
  offset(time) {
    const paused = (this.run.pauses ?? []).filter((pause) => Date.parse(pause.ended) <= time);
    return (time - Date.parse(this.run.started)) / 1000 - paused.reduce((sum, pause) => sum + pause.seconds, 0);
  }

  summary(total) {
    const { run } = this, { usage } = run, counts = {};
    for (const task of run.tasks) counts[task.status] = (counts[task.status] ?? 0) + 1;
    const verified = run.tasks.filter((task) => task.verified).length;
    const escalated = run.tasks.filter((task) => task.attempts?.some((attempt) => attempt.action === 'escalate')).length;
    const branches = [run, ...run.shards ?? []].map((part) => part.branch).filter(Boolean);
    return [
      h('.title', h('h1', run.shards ? t('{0} shards', run.shards.length) : run.run || `dsr ${run.command}`), badge(run.status)),
      h('p.facts', [
        `dsr ${run.command}`, run.started && moment(run.started),
        run.shard && t('shard {0}/{1}', run.shard.index, run.shard.count),
        run.commit && [t('from commit'), ' ', h('code', run.commit.slice(0, 8))],
        ...branches.map((branch) => [t('branch'), ' ', h('code', branch)]),
        run.exitCode > 0 && t('exit code {0}', run.exitCode),
      ].filter(Boolean).map((fact) => h('span', fact))),
      run.error && notice('failed', run.error),
      run.noBranch && notice('warning', run.noBranch),
      run.warnings?.map((warning) => notice('warning', warning)),
      h('.tiles',
        tile(t('Tasks'), [String(run.tasks.length), shares(counts)], countsText(counts)),
        tile(t('Verified'), String(verified), t('{0} escalated', escalated)),
        tile(t('Cost'), [cost(usage), run.budget > 0 && h('span.detail', t('of {0}', dollars(run.budget)))], traffic(usage)),
        tile(t('Time'), duration(total), t('{0} across tasks', duration(run.tasks.reduce((sum, task) => sum + (task.seconds ?? 0), 0))))),
    ];
  }

  drawRows() {
    const words = this.search.value.trim().toLowerCase(), status = this.status.value;
    const matches = this.tasks.filter((task) => (!status || task.status === status) &&
      (!words || [task.id, task.prompt, task.model, task.tier].join(' ').toLowerCase().includes(words)));
    const rows = matches.slice(0, this.limit).map((task) => this.row(task));
    // Rows stay where they are, so that the focus does too.
    const wanted = new Set(rows);
    for (const row of [...this.list.children]) if (!wanted.has(row)) row.remove();
    let next = this.list.firstChild;
    for (const row of rows) {
      if (row === next) next = row.nextSibling;
      else this.list.insertBefore(row, next);
    }
    this.none.hidden = rows.length > 0;
    this.more.hidden = rows.length === matches.length;
    fill(this.more, t('Show more ({0} left)', matches.length - rows.length));
  }

  row(task) {
    if (!this.rows.has(task.id)) {
      const depth = task.id.split('/').length - 1;
      this.rows.set(task.id, h('button.row', { 'data-task': task.id, '--depth': depth, onclick: () => this.select(task.id) }));
    }
    const bar = (span, tone) => {
      const start = this.offset(Date.parse(span.started)), end = this.offset(span.status === 'running' ? this.now : Date.parse(span.ended));
      return span.started && h('span.bar', { 'data-tone': tone, 'data-status': span.status, '--start': start, '--length': end - start });
    };
    return paint(this.rows.get(task.id), [task, task.status === 'running' && this.now], () => [
      mark(task.status),
      h('span.name', h('b', task.id), h('span', task.prompt)),
      h('span.tier', badge(task.tier)),
      h('span.track', bar(task, 'waiting'), task.attempts?.map((attempt) => bar(attempt, attempt.tier))),
      h('span.figure', task.started ? cost(task.usage) : ''),
    ]);
  }

  select(id) {
    const before = this.rows.get(this.selected);
    before?.removeAttribute('aria-current');
    this.selected = id;
    this.drawPanel();
    if (id === null) before?.focus();
    else this.panel.element.focus({ preventScroll: true });
  }

  drawPanel() {
    const task = this.tasks.find((task) => task.id === this.selected);
    this.rows.get(this.selected)?.setAttribute('aria-current', 'true');
    this.split.classList.toggle('open', Boolean(task));
    this.panel.show(task);
  }

  step(event) {
    const row = { ArrowDown: event.target.nextSibling, ArrowUp: event.target.previousSibling }[event.key];
    if (!row) return;
    event.preventDefault();
    if (this.selected) this.select(row.dataset.task);
    row.focus();
  }
}
