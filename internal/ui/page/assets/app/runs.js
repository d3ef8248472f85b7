// The list of runs, and the page of one.

// folderSwitch chooses between this folder's runs and every folder's, and returns the query that asks for them.
function folderSwitch(title, allByDefault) {
  const chosen = address().query.get('folders');
  const all = chosen ? chosen === 'all' : allByDefault;
  const onchange = () => setQuery('folders', all ? 'this' : 'all');
  const heading = h('.title.spread', h('h1', title),
    h('label.check', h('input', { type: 'checkbox', checked: all, onchange }), t('All folders')));
  return { heading, query: all ? '?all' : '' };
}

let runsShown = 200;

function runsView() {
  const { heading, query } = folderSwitch(t('Runs'), false);
  const list = use('runs' + query, () => api('runs' + query), { every: 2000 });
  const showMore = drawing(() => (runsShown += pageOfRows));
  return [heading, shown(list, (value) => {
    const runs = value.runs ?? [];
    const left = runs.length - runsShown;
    return [
      warnings(value.warnings),
      h('.card.runs',
        runs.slice(0, runsShown).map((run) => runLink(run, query !== '')),
        runs.length === 0 && noRuns(),
        left > 0 && h('button.more', { onclick: showMore }, t('Show more ({0} left)', left))),
    ];
  })];
}

function runLink(run, withFolder) {
  const origin = [run.run, 'dsr ' + run.command, withFolder && run.dir];
  const waited = run.status === 'running' ? Math.max(Date.now() - Date.parse(run.ended), 0) / 1000 : 0;
  return h('a.run', { key: run.run, href: linkTo(['runs', run.run]) },
    mark(run.status),
    h('span.name', h('b', run.prompt || run.run), run.tasks > 1 && t('and {0} more', run.tasks - 1)),
    h('span.name.id', origin.filter(Boolean).join(' · ')),
    h('span.count', shares(run.counts), `${run.counts.passed ?? 0}/${run.tasks}`),
    h('span.figure.time', duration(run.seconds + waited)),
    h('span.figure', cost(run.usage)),
    h('span.figure.when', moment(run.started)));
}

const noRuns = () => empty(t('No runs yet. Start one with'), ' ', h('code', 'dsr run "fix the failing test"'));

// openRun is the run on show, if one is.
let openRun = null;

function runPage(id) {
  const path = 'runs/' + encodeURIComponent(id);
  if (openRun?.id !== id) {
    const view = new RunView({
      path: ['runs', id],
      details: (task, withDiff) => api(`${path}/details?task=${encodeURIComponent(task)}${withDiff ? '&diff' : ''}`),
      prompts: () => api(`${path}/prompts`),
    });
    openRun = { id, view, desk: new Desk(path) };
  }
  const { view, desk } = openRun;
  // A finished run is watched too, since a resume may reopen it.
  const resource = use(path, (before) => loadRun(path, before), { every: 1000 });
  const actions = (run, task) => desk.draw(run, task, resource);
  const { main, panel } = resource.value ? view.draw(resource.value, actions) : {};
  return { title: id, main: shown(resource, () => main), panel };
}

async function loadRun(path, before) {
  const news = await api(`${path}?seen=${before?.stamp ?? ''}`);
  if (news) return news;
  // Without news, the clocks of a live run still go on.
  return before.result.status === 'running' ? { ...before, result: { ...before.result } } : before;
}
