// A task's changes, file by file.

// A longer file starts folded.
const linesShownAtOnce = 500;

function diffView(view, task) {
  if (isChild(task) && !task.candidate) return childChanges(view, task);
  return shown(useDetails(view, task, true), (details) => {
    if (!details) return noDetails();
    const { files = [], noDiff } = details;
    const unrecorded = unrecordedWork(task, details.transcript);
    if (files.length === 0 && !noDiff && !unrecorded) return empty(noChanges(task));
    return [
      unrecorded,
      noDiff && [warnings([noDiff]), h('p.line', task.files.map((file) => h('code', file)))],
      files.length > 0 && h('.stack', { version: files }, () => [fileList(files), files.map(fileView)]),
    ];
  });
}

// childChanges points to the task in whose files a child worked.
function childChanges(view, task) {
  const { value: details } = useDetails(view, task);
  const candidate = view.run.tasks.get(task.id.split('/', 2).join('/'));
  const owner = candidate?.candidate ? candidate.id : rootId(task);
  return [
    notice('skipped', t('A child’s changes are part of its task’s diff:'), ' ', view.taskLink(owner, 'diff')),
    writtenFiles(details?.transcript ?? []),
  ];
}

// unrecordedWork tells of a round that has not ended, or never did. Its changes are in no diff yet.
function unrecordedWork(task, transcript) {
  const round = transcript.slice(transcript.findLastIndex((entry) => entry.kind === 'outcome') + 1);
  if (task.status === 'running') {
    return [notice('running', t('Changes are recorded when a round of work ends.')), writtenFiles(round)];
  }
  if (task.status === 'passed' || !round.some((entry) => entry.kind === 'call')) return null;
  const words = t('This task was stopped before its latest changes were recorded. dsr resume goes on from them.');
  return [notice('warning', words), writtenFiles(round)];
}

// writtenFiles lists the files that some entries wrote with a tool. A command may have changed more.
function writtenFiles(entries) {
  const writes = entries.filter(({ kind, name }) => kind === 'call' && (name === 'write' || name === 'edit'));
  const paths = new Set(writes.map(({ text }) => new Map(argumentsOf(text)).get('path')).filter(Boolean));
  return paths.size > 0 && h('dl', fact(t('It wrote'), [...paths].map((path) => h('code', path))));
}

function fileList(files) {
  const jump = (i) => ({ currentTarget }) => {
    const file = currentTarget.closest('.stack').querySelectorAll('.file')[i];
    file.open = true;
    file.scrollIntoView();
    file.firstChild.focus();
  };
  const total = { added: sum(files.map((file) => file.added)), removed: sum(files.map((file) => file.removed)) };
  return h('.files',
    h('.heading', h('b', files.length === 1 ? t('1 file') : t('{0} files', files.length)), lineCounts(total)),
    files.map((file, i) => h('button.heading', { onclick: jump(i) }, fileHeading(file))));
}

function fileHeading(file) {
  const tone = { added: 'passed', deleted: 'failed', renamed: 'medium' }[file.status];
  return [
    h('code', file.oldPath ? `${file.oldPath} → ${file.path}` : file.path),
    tone && badge(tone, t(file.status)),
    file.leftOut > 0 && badge('warning', t('cut')),
    file.binary ? badge('skipped', t('binary')) : lineCounts(file),
  ];
}

function lineCounts({ added, removed }) {
  return h('span.counts', h('span.added', '+' + added), ' ', h('span.removed', '−' + removed));
}

function fileView(file) {
  const lines = file.patch.split('\n').slice(0, -1);
  const firstHunk = lines.findIndex((line) => line.startsWith('@@'));
  const header = firstHunk < 0 ? lines : lines.slice(0, firstHunk);
  const modes = header.filter((line) => /^(old|new) mode /.test(line));
  return h('details.file', { key: file.path, open: lines.length <= linesShownAtOnce },
    h('summary.heading', fileHeading(file)),
    h('.diff', modes.map((line) => h('.hunk', line)), numberedLines(lines.slice(header.length))),
    file.leftOut > 0 && notice('warning', t('{0} more bytes are left out. dsr diff has them all.', file.leftOut)));
}

// numberedLines draws hunks. The style shows the numbers, so that they stay out of what is copied.
function numberedLines(lines) {
  let oldNumber = 0;
  let newNumber = 0;
  return lines.map((line) => {
    const hunk = line.match(/^@@ -(\d+)\S* \+(\d+)/);
    if (hunk) [oldNumber, newNumber] = [Number(hunk[1]), Number(hunk[2])];
    switch (line[0]) {
      case '+':
        return h('.added', { 'data-old': '', 'data-new': newNumber++ }, h('span', line));
      case '-':
        return h('.removed', { 'data-old': oldNumber++, 'data-new': '' }, h('span', line));
      case ' ':
        return h('.same', { 'data-old': oldNumber++, 'data-new': newNumber++ }, h('span', line));
      default:
        return h('.hunk', line);
    }
  });
}
