// The panel that shows one task, and its overview.

const candidatesOf = (task) => (task.children ?? []).filter((child) => child.candidate);
const tabsOf = (task) => tabNames.filter((tab) => tab !== 'candidates' || candidatesOf(task).length > 0);

function taskPanel(view, task, actions) {
  const tabs = {
    overview: { label: t('Overview'), draw: overview },
    transcript: { label: t('Transcript'), draw: transcriptView },
    diff: { label: t('Diff'), draw: diffView },
    candidates: { label: t('Candidates'), draw: candidatesView },
  };
  const current = tabsOf(task).includes(view.tab) ? view.tab : 'overview';
  const tabLink = (tab) =>
    h('a', { href: view.link(task.id, tab), 'data-tab': tab, 'aria-current': tab === current && 'true' },
      tabs[tab].label);
  const stepButton = (by, name, sign) => {
    const atEnd = !view.timeline.neighbour(task.id, by);
    return h('button.quiet', { onclick: () => view.step(by), 'aria-disabled': atEnd && 'true', ...named(name) }, sign);
  };
  return h('aside.panel', { 'aria-label': t('Task'), 'data-showing': current },
    h('header',
      h('.title', h('h2', task.id), badge(task.status), task.verified && badge('passed', t('verified')), flags(task)),
      stepButton(-1, t('Previous task'), '↑'),
      stepButton(1, t('Next task'), '↓'),
      h('a.quiet', { href: view.link(''), ...named(t('Close')) }, '✕')),
    h('.tabs', tabsOf(task).map(tabLink)),
    h('.body', { key: `${current} ${task.id}`, tabindex: 0, role: 'region', 'aria-label': tabs[current].label },
      tabs[current].draw(view, task)),
    actions && h('footer', { key: task.id }, actions));
}

// useDetails loads a task's whole prompt and its transcript, and its diff if asked to.
// Its value is null in a report that was made from results alone.
function useDetails(view, task, withDiff = false) {
  const progress = withDiff ? task.work : task.ended;
  const name = `details ${withDiff} ${view.run.result.run} ${task.id}`;
  return use(name, () => view.source.details(task.id, withDiff), { stamp: `${task.status} ${progress}` });
}

const noDetails = () => empty(t('This report was made from results alone, which hold no transcripts or diffs.'));
const section = (title, ...body) => h('section', { key: title }, h('h3', title), body);

function overview(view, task) {
  const details = useDetails(view, task).value;
  return [
    promptView(details?.prompt || task.prompt),
    details?.followUps?.map((message) => h('p.prompt', h('b', t('Follow-up')), ' ', message)),
    task.error && notice(task.status, translate(task.error)),
    task.refusals?.map((refusal) => notice('warning', h('b', t('refused')), ' ', refusal)),
    warnings(task.warnings),
    h('dl.findings', findings(task), relatives(view, task)),
    task.errorOutput && output(task.errorOutput),
    answerView(task),
    h('dl', taskFacts(view, task)),
    task.attempts?.length > 0 &&
      section(t('Attempts'), h('ol.attempts', task.attempts.map((attempt) => attemptView(view.run, attempt)))),
  ];
}

// promptView folds a long prompt, so that the outcome stays in view.
function promptView(prompt) {
  const opening = prompt.slice(0, 300).split('\n').slice(0, 5).join('\n');
  if (opening === prompt) return prompt && h('p.prompt', prompt);
  return h('details.long',
    h('summary', h('span.opening', opening.trimEnd() + '… '), h('span.link', t('Whole prompt'))),
    h('p.prompt', prompt));
}

function answerView(task) {
  if (task.output != null) return section(t('Output'), h('pre', JSON.stringify(task.output, null, 2)));
  return task.answer && section(t('Answer'), h('p.prose', task.answer));
}

// findings says how far a task's pass can be trusted.
function findings(task) {
  const passed = task.status === 'passed' && (!isChild(task) || task.candidate > 0);
  const { review } = task;
  const verdict = review && [
    review.approved ? badge('passed', t('approved')) : badge('failed', t('vetoed')),
    h('span.prose', review.reasons),
  ];
  return [
    fact(t('Evidence'), passed && evidence(task)),
    fact(t('Review'), verdict || (passed && t('Not reviewed.'))),
    fact(t('Change'), passed && task.files?.length === 0 && noChanges(task)),
  ];
}

const noChanges = (task) => (task.unchanged ? t('None. The agent found nothing to change.') : t('No changes.'));

function evidence(task) {
  if (!task.verified) {
    const why = task.unverified ? translate(task.unverified) : t('No check passed on this work.');
    return [badge('warning', t('none')), h('span.prose', why)];
  }
  return task.evidence === 'fixed'
    ? [badge('passed', t('fixed')), t('The check fails without the change, and passes with it.')]
    : [badge('medium', t('passing')), t('The check passes.')];
}

function relatives(view, task) {
  const links = (tasks) => tasks?.length > 0 && tasks.map(({ id }) => view.taskLink(id));
  const blocks = !isOpen(task) && task.status !== 'passed';
  const skipped = blocks && view.run.dependents(task).filter((other) => other.status === 'skipped');
  return [
    fact(t('Part of'), isChild(task) && view.taskLink(task.id.replace(/\/[^/]*$/, ''))),
    fact(t('Needs'), links(task.needs?.map((id) => ({ id })))),
    fact(t('Skipped because of it'), links(skipped)),
    fact(t('Children'), links(task.children)),
  ];
}

function taskFacts(view, task) {
  const begun = Boolean(task.started) && task.status !== 'pending';
  const reasons = task.reasons?.map((reason) => chip(translateReason(reason)));
  return [
    fact(t('Files'), task.files?.length > 0 && task.files.map((file) => h('code', file))),
    fact(t('Score'), task.score != null && [h('b', scoreText(task.score)), reasons]),
    fact(t('Mode'), task.mode),
    fact(t('Cost'), begun && `${cost(task.usage)} · ${traffic(task.usage)}`),
    fact(t('Time'), begun && duration(view.run.secondsOf(task))),
    fact(t('Commit'), task.commit && h('code', task.commit.slice(0, 8))),
    fact(t('Work kept at'), task.ref && h('code', task.ref)),
    fact(t('Reused from'), task.reused),
  ];
}

function attemptView(run, attempt) {
  const asked = attempt.asked && routeName(attempt.asked);
  const effort = [
    attempt.turns === 1 ? t('1 turn') : t('{0} turns', attempt.turns),
    attempt.repairs > 0 && (attempt.repairs === 1 ? t('1 repair') : t('{0} repairs', attempt.repairs)),
    duration(run.secondsOf(attempt)),
    cost(attempt.usage),
  ];
  return h('li', mark(attempt.status), h('',
    h('.line', badge(attempt.tier), h('span', routeName(attempt))),
    asked && asked !== routeName(attempt) && h('.muted', t('asked for {0}', asked)),
    h('.muted', effort.filter(Boolean).join(' · ')),
    attempt.error && h('.reason', translate(attempt.error))));
}

// actionsOn returns the verbs that fit a task. Work that was done in place is in the checkout already.
function actionsOn(run, task) {
  if (isChild(task) || task.trial || task.cause === 'dropped' || isOpen(task)) return [];
  const apart = run.result.workspace === 'worktree';
  return [
    apart && task.status === 'passed' && task.files?.length > 0 && 'apply',
    task.status !== 'skipped' && task.status !== 'cancelled' && 'change',
    apart && 'drop',
  ].filter(Boolean);
}

const verbLabel = (verb) => ({ apply: t('Apply'), change: t('Ask for a change'), drop: t('Drop') })[verb];
