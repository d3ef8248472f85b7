// The views of past runs: their list, one of them, and their statistics.

const allFolders = { runs: false, stats: true };

// folderView draws a view of this folder's runs or, by its switch, of every folder's.
function folderView(main, title, path, show) {
  const body = h('.stack');
  const load = () => watch(body, path + (allFolders[path] ? '?all' : ''), show);
  const toggle = h('input', { type: 'checkbox', checked: allFolders[path], onchange: () => { allFolders[path] = toggle.checked; load(); } });
  fill(main, h('.title.spread', h('h1', title), h('label.check', toggle, t('All folders'))), body);
  load();
}

function runsView(main, id) {
  if (id) return runView(main, id);
  let limit = pageOfRows;
  folderView(main, t('Runs'), 'runs', function show(list, content) {
    const runs = list.runs ?? [], focused = document.activeElement.id;
    const link = (run) => h('a.run', { href: '#/runs/' + run.run, id: 'run-' + run.run }, mark(run.status),
      h('span.name', h('b', run.prompt || run.run), run.tasks > 1 && t('and {0} more', run.tasks - 1)),
      h('span.name.id', [run.run, 'dsr ' + run.command, allFolders.runs && run.dir].filter(Boolean).join(' · ')),
      h('span.count', shares(run.counts), `${run.counts.passed ?? 0}/${run.tasks}`),
      h('span.figure.time', duration(run.seconds)), h('span.figure', cost(run.usage)), h('span.figure.when', moment(run.started)));
    paint(content, [list, limit], () => [
      list.warnings?.map((warning) => notice('warning', warning)),
      h('.card.runs', runs.slice(0, limit).map(link), runs.length === 0 && noRuns(),
        runs.length > limit && h('button.more', { onclick: () => { limit += pageOfRows; show(list, content); } },
          t('Show more ({0} left)', runs.length - limit))),
    ]);
    document.getElementById(focused)?.focus({ preventScroll: true });
    return 2000;
  });
}

const noRuns = () => empty(t('No runs yet. Start one with'), ' ', h('code', 'dsr run "fix the failing test"'));

function runView(main, id) {
  let view;
  const detailsOf = (task, tab) => api(`runs/${id}/${tab}?task=${encodeURIComponent(task)}`);
  watch(main, 'runs/' + id, (run, content) => {
    view ??= new RunView(content, detailsOf);
    view.show(run);
    return run.status === 'running' && 1000;
  });
}

function statsView(main) {
  folderView(main, t('Stats'), 'stats', (stats, content) => {
    const { total, allHardEstimate: estimate } = stats;
    if (total.tasks === 0) return void fill(content, h('.card', noRuns()));
    const spent = total.usage.costUSD, most = Math.max(spent ?? 0, estimate?.costUSD ?? 0);
    fill(content,
      h('.tiles',
        tile(t('Tasks'), String(total.tasks), t(stats.runs === 1 ? 'in {0} run' : 'in {0} runs', stats.runs)),
        tile(t('Passed first try'), percent(total.firstTryPassRate), t('{0} escalated', total.escalations)),
        tile(t('Cost'), cost(total.usage), t('{0} of input cached', percent(total.cacheHitRate))),
        tile(t('Per verified task'), dollars(total.costPerVerifiedUSD), t('{0} verified', total.verified))),
      stats.suggestions.map((suggestion) => notice('medium', suggestion)),
      estimate && spent != null && card(t('Against the hard tier'), h('.compare',
        h('span', t('Spent')), meter('medium', spent / most, dollars(spent)),
        h('span', t('All on hard (estimate)')), meter('hard', estimate.costUSD / most, dollars(estimate.costUSD)),
        h('p.muted', t('The estimate prices each task’s last attempt as {0}. It leaves out any extra thinking.', routeName(estimate.route))))),
      groupChart(t('Tier'), stats.byTier, (name) => badge(name)),
      groupChart(t('Model'), stats.byModel, String),
      groupChart(t('Mode'), stats.byMode, String));
  });
}

const meter = (tone, share, label) => h('span.meter', { 'data-tone': tone, '--share': share || 0 }, h('span.gauge'), h('span.figure', label));

function groupChart(title, groups, name) {
  const most = Math.max(...groups.map((group) => group.usage.costUSD ?? 0));
  return h('.card.groups', table(
    [title, '>' + t('Tasks'), t('Passed first try'), t('Cost'), '>' + t('Escalated'), '>' + t('Cached'), '>' + t('Mean time'), '>' + t('Per verified')],
    groups.map((group) => [
      name(group.name), String(group.tasks), meter('passed', group.firstTryPassRate, percent(group.firstTryPassRate)),
      meter('medium', group.usage.costUSD / most, cost(group.usage)), String(group.escalations),
      percent(group.cacheHitRate), duration(group.meanSeconds), dollars(group.costPerVerifiedUSD),
    ])));
}
