// The view of one run, which the page and the report share.

// A Run is a result, with the look-ups that its views need.
class Run {
  constructor(result) {
    this.result = result;
    this.now = result.status === 'running' ? Date.now() : Date.parse(result.ended);
    this.tasks = new Map(withChildren(result.tasks).map((task) => [task.id, task]));
    this.shards = new Map(result.shards?.flatMap((shard) => (shard.tasks ?? []).map((id) => [id, shard])));
    this.seconds = this.secondsOf(result);
  }

  // secondsOf returns how long a run, a task or an attempt has worked. One that is waiting has no late event.
  secondsOf(span) {
    const waited = span.status === 'running' && span.ended ? (this.now - Date.parse(span.ended)) / 1000 : 0;
    return span.seconds + Math.max(waited, 0);
  }

  // partOf returns the shard that did a task, or else the whole result.
  partOf(task) {
    return this.shards.get(rootId(task)) ?? this.result;
  }

  // offset returns the seconds that a task's run had worked for at a time.
  offset(task, time) {
    const { started, pauses = [] } = this.partOf(task);
    const earlier = pauses.filter((pause) => Date.parse(pause.ended) <= time);
    return (time - Date.parse(started)) / 1000 - sum(earlier.map((pause) => pause.seconds));
  }

  // dependents returns the tasks that need a task, however indirectly.
  dependents(task) {
    this.needs ??= Map.groupBy(this.result.tasks.flatMap(needsOf), ({ need }) => need);
    const found = new Set([task]);
    for (const { id } of found) this.needs.get(id)?.forEach(({ by }) => found.add(by));
    return [...found].slice(1);
  }
}

const needsOf = (task) => (task.needs ?? []).map((need) => ({ need, by: task }));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const withChildren = (tasks) => tasks.flatMap((task) => [task, ...withChildren(task.children ?? [])]);
const rootId = (task) => task.id.split('/')[0];
const isChild = (task) => task.id.includes('/');
const isOpen = (task) => task.status === 'running' || task.status === 'pending';
const isEscalated = (task) => task.attempts?.some((attempt) => attempt.action === 'escalate');
const isUnverified = (task) => task.status === 'passed' && !task.verified && !isChild(task);
const isVetoed = (task) => task.review?.approved === false;

const tabNames = ['overview', 'transcript', 'diff', 'candidates'];

// A RunView holds what the address does not say of a run's view.
// Its source has the path of the run, and loads details(id, withDiff) and prompts().
class RunView {
  constructor(source) {
    this.source = source;
    this.timeline = new Timeline(this);
  }

  // draw returns the main view and the panel. actions draws what can be done with a task.
  draw({ result, configCommand }, actions) {
    if (this.run?.result !== result) this.run = new Run(result);
    this.readAddress();
    this.followSelection();
    const task = this.run.tasks.get(this.selected);
    const unknown = this.selected && !task;
    return {
      main: [
        h('.run-head', summary(this.run)),
        unknown && notice('warning', t('This run has no task {0}.', this.selected)),
        result.routes && evaluationView(result, configCommand),
        this.timeline.draw(),
      ],
      panel: task && taskPanel(this, task, actions(this.run, task)),
    };
  }

  // readAddress reads "tasks/ID/TAB". A child's id may be typed with its slashes.
  readAddress() {
    const { path, query } = address();
    const [section, ...parts] = path.slice(this.source.path.length);
    this.query = query;
    this.tab = parts.length > 1 && tabNames.includes(parts.at(-1)) ? parts.pop() : 'overview';
    this.selected = section === 'tasks' ? parts.join('/') : '';
  }

  link(id, tab = this.tab) {
    const rest = id ? ['tasks', id, ...(tab === 'overview' ? [] : [tab])] : [];
    return linkTo([...this.source.path, ...rest], this.query);
  }

  taskLink(id, tab = 'overview') {
    return h('a', { href: this.link(id, tab) }, id);
  }

  // followSelection keeps the focus where the keys work, however the address came to change.
  followSelection() {
    const { selected, lastSelected, run } = this;
    this.lastSelected = selected;
    if (selected === lastSelected) return;
    const onlyTask = lastSelected === undefined && !selected && run.result.tasks.length === 1;
    afterDrawing(() => {
      const inPanel = document.activeElement.closest('.panel') !== null;
      if (onlyTask && isWide()) replaceAddress(this.link(run.result.tasks[0].id));
      else if (!selected) this.timeline.rowOf(lastSelected)?.focus();
      else if (inPanel) this.timeline.rowOf(selected)?.scrollIntoView({ block: 'nearest' });
      else if (isWide()) this.timeline.rowOf(selected)?.focus();
      else focusOn('.tabs [aria-current]');
    });
  }

  // step moves to the next task or the one before, and opens it if one is open.
  step(by) {
    const from = this.selected || document.activeElement.dataset.task;
    const to = this.timeline.neighbour(from, by);
    if (to && this.selected) {
      replaceAddress(this.link(to.id));
    } else if (to) {
      this.timeline.cursor = to.id;
      redraw();
      this.timeline.rowOf(to.id)?.focus();
    }
  }

  switchTab(by) {
    const tabs = tabsOf(this.run.tasks.get(this.selected));
    const onTabs = document.activeElement.closest('.tabs') !== null;
    replaceAddress(this.link(this.selected, tabs.at((tabs.indexOf(this.tab) + by) % tabs.length)));
    if (onTabs) focusOn('.tabs [aria-current]');
  }

  // press acts on a key, unless the focus is in something that has its own use for it.
  press(event) {
    const { key, target } = event;
    if (!this.run || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (target.matches('input, textarea, select')) return;
    const open = this.run.tasks.has(this.selected);
    const steps = (open || target.matches('.row')) && !target.closest('.body');
    if (key === 'Escape' && open) location.assign(this.link(''));
    else if (key === 'ArrowDown' && steps) this.step(1);
    else if (key === 'ArrowUp' && steps) this.step(-1);
    else if (key === 'ArrowRight' && open) this.switchTab(1);
    else if (key === 'ArrowLeft' && open) this.switchTab(-1);
    else return;
    event.preventDefault();
  }
}

function summary(run) {
  const { result } = run;
  const title = result.shards ? t('{0} shards', result.shards.length) : result.run || `dsr ${result.command}`;
  return [
    h('.title', h('h1', title), badge(result.status)),
    h('p.facts', runFacts(result).filter(Boolean).map((words) => h('span', words))),
    result.error && notice('failed', translate(result.error)),
    result.noBranch && warnings([result.noBranch]),
    warnings(result.warnings),
    runTiles(run),
  ];
}

function runFacts(result) {
  const branches = [result, ...(result.shards ?? [])].map((part) => part.branch).filter(Boolean);
  return [
    `dsr ${result.command}`,
    result.started && moment(result.started),
    result.shard && t('shard {0}/{1}', result.shard.index, result.shard.count),
    result.commit && [t('from commit'), ' ', h('code', result.commit.slice(0, 8))],
    ...branches.map((branch) => [t('branch'), ' ', h('code', branch)]),
    result.exitCode > 0 && t('exit code {0}', result.exitCode),
  ];
}

function runTiles(run) {
  const { tasks, usage, budget } = run.result;
  const count = (test) => tasks.filter(test).length;
  const counts = Object.fromEntries(statuses.map((status) => [status, count((task) => task.status === status)]));
  const doubts = [t('{0} unverified', count(isUnverified)), t('{0} escalated', count(isEscalated))];
  const ofBudget = budget > 0 && h('span.detail', t('of {0}', dollars(budget)));
  const acrossTasks = sum(tasks.map((task) => run.secondsOf(task)));
  return h('.tiles',
    tile(t('Tasks'), [tasks.length, shares(counts)], phrases(countPhrases(counts))),
    tile(t('Verified'), count((task) => task.verified), phrases(doubts)),
    tile(t('Cost'), [cost(usage), ofBudget], traffic(usage)),
    tile(t('Time'), duration(run.seconds), t('{0} across tasks', duration(acrossTasks))));
}
