// The panel that shows one task: its reasons and attempts, transcript and diff.

class TaskPanel {
  constructor(detailsOf, close) {
    this.detailsOf = detailsOf;
    this.tab = 'overview';
    this.title = h('.title');
    this.body = h('.body', { role: 'tabpanel', tabindex: 0 });
    this.tabs = Object.entries({ overview: t('Overview'), transcript: t('Transcript'), diff: t('Diff') }).map(([tab, label]) =>
      h('button', { role: 'tab', 'data-tab': tab, onclick: () => { this.tab = tab; this.show(this.task); } }, label));
    this.element = h('aside.card.panel', { tabindex: -1, hidden: true, 'aria-label': t('Task') },
      h('header', this.title, h('button.quiet', { onclick: close, 'aria-label': t('Close'), title: t('Close') }, '✕')),
      h('.tabs', { role: 'tablist' }, this.tabs), this.body);
  }

  async show(task) {
    this.task = task;
    this.element.hidden = !task;
    if (!task) return;
    const { tab } = this, showing = `${tab} ${task.id}`;
    if (this.showing !== showing) Object.assign(fill(this.body), { painted: null, scrollTop: 0 });
    this.showing = showing;
    paint(this.title, [task.id, task.status], () => [h('h2', task.id), badge(task.status), task.verified && badge('passed', 'verified')]);
    for (const button of this.tabs) button.setAttribute('aria-selected', button.dataset.tab === tab);
    if (tab === 'overview') return paint(this.body, task, () => overview(task));
    const state = [showing, task.status, task.work].join();
    if (tab === 'diff' && this.body.painted && this.state === state) return;
    this.state = state;
    const details = await this.detailsOf(task.id, tab).catch((error) => ({ error: error.message }));
    if (this.showing !== showing) return;
    if (tab === 'transcript' && details.transcript?.length) return this.extend(details.transcript);
    paint(this.body, [details, task.status], () => {
      if (tab === 'diff' && details.diff) return diffView(details.diff);
      if (details.error) return notice('warning', details.error);
      if (details.absent) return empty(t('This report was made from results alone, which hold no transcripts or diffs.'));
      if (tab === 'transcript') return empty(t('Nothing has been said yet.'));
      return empty(task.status === 'running' ? t('Changes are recorded when a round of work ends.') : t('No changes.'));
    });
  }

  // extend adds the entries that are new, and follows them if the end was in view.
  extend(entries) {
    const { body } = this;
    if (body.painted !== 'transcript') fill(body).painted = 'transcript';
    const following = body.childElementCount > 0 && body.scrollHeight - body.scrollTop - body.clientHeight < 40;
    for (let i = body.childElementCount; i < entries.length; i++) body.append(entryView(entries[i], entries.slice(Math.max(i - 2, 0), i)));
    if (following) body.scrollTop = body.scrollHeight;
  }
}

function overview(task) {
  const part = (title, ...body) => h('section', h('h3', title), body);
  const fact = (name, value) => value && [h('dt', name), h('dd', value)];
  return [
    task.prompt && h('p.prompt', task.prompt),
    task.error && notice(task.status, task.error),
    task.errorOutput && h('pre', task.errorOutput),
    task.refusals?.map((refusal) => notice('warning', h('b', t('refused')), ' ', refusal)),
    task.warnings?.map((warning) => notice('warning', warning)),
    h('dl',
      fact(t('Score'), task.score != null && [h('b', String(+task.score.toFixed(2))), task.reasons?.map((reason) => h('span.chip', reason))]),
      fact(t('Mode'), task.mode),
      fact(t('Needs'), task.needs?.join(', ')),
      fact(t('Cost'), task.started && `${cost(task.usage)} · ${traffic(task.usage)}`),
      fact(t('Time'), task.started && duration(task.seconds)),
      fact(t('Files'), task.files?.length > 0 && task.files.map((file) => h('code', file))),
      fact(t('Work kept at'), task.ref && h('code', task.ref)),
      fact(t('Reused from'), task.reused)),
    task.attempts?.length > 0 && part(t('Attempts'), h('ol.attempts', task.attempts.map(attemptView))),
    task.output != null ? part(t('Output'), h('pre', JSON.stringify(task.output, null, 2)))
      : task.answer && part(t('Answer'), h('p.prose', task.answer)),
  ];
}

function attemptView(attempt) {
  const asked = attempt.asked && routeName(attempt.asked);
  return h('li', mark(attempt.status), h('',
    h('.line', badge(attempt.tier), h('span', routeName(attempt))),
    asked && asked !== routeName(attempt) && h('.muted', t('asked for {0}', asked)),
    h('.muted', [
      t(attempt.turns === 1 ? '{0} turn' : '{0} turns', attempt.turns),
      attempt.repairs > 0 && t(attempt.repairs === 1 ? '{0} repair' : '{0} repairs', attempt.repairs),
      duration(attempt.seconds), cost(attempt.usage),
    ].filter(Boolean).join(' · ')),
    attempt.error && h('.reason', attempt.error)));
}

// entryView is given the two entries before its own.
function entryView({ kind, name, text = '', failed }, before) {
  const properties = { 'data-kind': kind, 'data-failed': Boolean(failed) };
  const label = (words) => h('span.who', words);
  const folded = (summary, body = text) => body.trim()
    ? h('details.entry', { ...properties, open: Boolean(failed) }, h('summary', summary), h('pre', body))
    : h('.entry.bare', properties, summary);
  const firstLine = h('span.gist', text.trim().slice(0, 200).split('\n')[0]);
  switch (kind) {
    case 'user':
    case 'assistant':
      return h('.entry.said', properties, label(kind === 'user' ? t('Prompt') : t('Model')), h('p.prose', text));
    case 'attempt':
      return folded([label(name), h('span.gist', t('system prompt'))]);
    case 'call': {
      const values = argumentsOf(text);
      return folded([label(name), h('span.gist', (values.find(([key]) => ['path', 'command', 'pattern'].includes(key)) ?? values[0])?.[1].slice(0, 200))],
        values.map(([key, value]) => `${key}:${value.includes('\n') ? '\n' : ' '}${value}`).join('\n'));
    }
    case 'outcome':
      return folded(label(t(name)));
    case 'result': {
      const ofOneCall = before.at(-1)?.kind === 'call' && before.at(-2)?.kind !== 'call';
      return folded([label(ofOneCall ? '↳' : `↳ ${name ?? ''}`), firstLine]);
    }
    default:
      return folded([label(t(name || kind)), firstLine]);
  }
}

// argumentsOf lists a call's arguments as text. A model may have sent no JSON at all.
function argumentsOf(text) {
  try {
    return Object.entries(JSON.parse(text)).map(([key, value]) => [key, typeof value === 'string' ? value : JSON.stringify(value, null, 1)]);
  } catch {
    return [['arguments', text]];
  }
}

function diffView(diff) {
  return diff.split(/^(?=diff --git )/m).map((file) => {
    const lines = file.replace(/\n$/, '').split('\n'), hunk = lines.findIndex((line) => line.startsWith('@@'));
    const shown = lines.slice(hunk < 0 ? 1 : hunk);
    const count = (sign) => shown.filter((line) => line[0] === sign).length;
    return h('details.file', { open: shown.length < 2000 },
      h('summary', h('code', lines[0].replace(/^diff --git .* "?b\/|"$/g, '')),
        h('span.added', '+' + count('+')), h('span.removed', '−' + count('-'))),
      h('pre.diff', shown.map((line) => h('span.' + ({ '+': 'added', '-': 'removed', '@': 'hunk' }[line[0]] ?? ''), line + '\n'))));
  });
}
