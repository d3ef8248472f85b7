// The report: one run, from the data that the file itself holds.

const report = {};

function start() {
  let details;
  const allDetails = () => (details ??= new Map(embedded('details').map((task) => [task.id, task])));
  report.data = embedded('run');
  report.view = new RunView({
    path: [],
    details: async (id) => allDetails().get(id) ?? null,
    prompts: async () => Object.fromEntries([...allDetails()].map(([id, { prompt }]) => [id, prompt])),
  });
  addEventListener('keydown', (event) => report.view.press(event));
  begin(storedPreferences());
}

function pageView() {
  const { main, panel } = report.view.draw(report.data, commandsFor);
  return frame(h('span.muted', t('Report')), { title: report.data.result.run, main, panel });
}

// commandsFor shows the commands that do what the page's buttons do.
function commandsFor(run, task) {
  const quote = (word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const target = `${quote(run.partOf(task).run)} --task ${quote(task.id)}`;
  const commands = {
    apply: `dsr apply ${target}`,
    change: `dsr resume ${target} --message "WHAT TO CHANGE"`,
    drop: `dsr drop ${target}`,
  };
  const rows = actionsOn(run, task).map((verb) => fact(verbLabel(verb), commandToCopy(commands[verb])));
  return rows.length > 0 && h('dl.commands', rows);
}

// Storage may be closed to a file that was opened from a CI artifact. A choice then holds until a reload.
function storedPreferences() {
  try {
    return JSON.parse(localStorage.getItem('dsr.preferences'));
  } catch {
    return {};
  }
}

function keepPreferences() {
  try {
    localStorage.setItem('dsr.preferences', JSON.stringify(preferences));
  } catch {
    // See storedPreferences.
  }
}
