// The page of dsr ui: its way to the server, and its navigation.

const token = new URLSearchParams(location.search).get('token');

// api asks the server. With a body, the request is a POST.
async function api(path, body) {
  const request = { headers: { Authorization: 'Bearer ' + token } };
  if (body !== undefined) Object.assign(request, { method: 'POST', body: JSON.stringify(body) });
  const response = await fetch('/api/' + path, request).catch(() => {
    throw new Error(t('dsr ui has stopped. Start it again, and open the address that it prints.'));
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

function keepPreferences() {
  api('preferences', preferences).catch(() => {}); // The choice then holds until a reload.
}

function start() {
  addEventListener('keydown', (event) => openRun?.view.press(event));
  addEventListener('beforeunload', (event) => {
    if ([...forms.values()].some((form) => form.edits.size > 0)) event.preventDefault();
  });
  begin(embedded('preferences'));
}

function pageView() {
  const views = {
    runs: { label: t('Runs'), draw: runsView },
    stats: { label: t('Stats'), draw: statsView },
    routing: { label: t('Routing'), draw: routingView },
    tools: { label: t('Tools'), draw: toolsView },
  };
  const [name, runId] = address().path;
  const current = Object.hasOwn(views, name) ? name : 'runs';
  const navigation = Object.entries(views).map(([view, { label }]) =>
    h('a', { href: linkTo([view]), 'aria-current': view === current && 'page' }, label));
  if (name === 'runs' && runId) return frame(navigation, runPage(runId));
  openRun = null;
  return frame(navigation, { title: views[current].label, main: views[current].draw() });
}
