// The small parts that views are made of, and the frame around them.

const marks = { passed: '✓', failed: '✕', skipped: '»', cancelled: '–', running: '', pending: '' };
const statuses = Object.keys(marks);
const tierNames = ['easy', 'medium', 'hard'];

const named = (name) => ({ 'aria-label': name, title: name });
const mark = (status) => h('span.mark', { 'data-tone': status, role: 'img', ...named(t(status)) }, marks[status]);
const badge = (tone, label = t(tone)) => tone && h('span.badge', { 'data-tone': tone }, label);
const chip = (text) => h('span.chip', text);
const notice = (tone, ...text) => h('p.notice', { 'data-tone': tone }, text);
const warnings = (messages) => messages?.map((message) => notice('warning', translate(message)));
const empty = (...text) => h('p.empty', text);
const card = (title, ...body) => h('section.card', h('h2', title), body);
const tile = (label, value, detail) => h('.tile', h('.label', label), h('.value', value), h('.detail', detail));
const fact = (name, value) => value && [h('dt', name), h('dd', value)];
const output = (text) => h('pre', withoutColours(text));

// shares draws how many tasks have each status.
function shares(counts) {
  const present = statuses.filter((status) => counts[status] > 0);
  return h('span.shares', { title: countPhrases(counts).join(' · ') },
    present.map((status) => h('span', { 'data-tone': status, '--share': counts[status] })));
}

function countPhrases(counts) {
  const present = statuses.filter((status) => counts[status] > 0);
  return present.map((status) => `${counts[status]} ${t(status)}`);
}

// phrases joins some words so that a line breaks only between them.
const phrases = (all) => all.map((words, i) => h('span.phrase', i < all.length - 1 ? `${words} · ` : words));

// figures marks the heading of a column of figures.
const figures = (name) => ({ name, figures: true });

function table(headings, rows) {
  const columns = headings.map((heading) => (heading.figures ? heading : { name: heading }));
  const kind = (i) => (columns[i].figures ? '.figure' : '');
  const cell = (content, i) => h('td' + kind(i), { 'data-label': columns[i].name }, content);
  return h('.scroll', h('table',
    h('thead', h('tr', columns.map(({ name }, i) => h('th' + kind(i), { scope: 'col' }, name)))),
    h('tbody', rows.map((row) => h('tr', row.map(cell))))));
}

// select offers each [value, label].
function select(properties, options, value, choose) {
  return h('select', { ...properties, value, onchange: ({ target }) => choose(target.value) },
    options.map(([offered, label]) => h('option', { key: offered, value: offered }, label)));
}

// commandToCopy shows a shell command. Where the browser closes the clipboard, the button selects it.
function commandToCopy(command) {
  const copy = ({ target }) => {
    getSelection().selectAllChildren(target.previousSibling);
    navigator.clipboard?.writeText(command).catch(() => {});
  };
  return h('.command', h('code', command), h('button.quiet', { onclick: copy }, t('Copy')));
}

// preferences holds the language and the theme. Without a theme, the system's applies.
const preferences = { language: navigator.language.startsWith('zh') ? 'zh' : 'en' };

function prefer(choice) {
  Object.assign(preferences, choice);
  keepPreferences();
  redraw();
}

function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  prefer({ theme: (preferences.theme ?? system) === 'dark' ? 'light' : 'dark' });
}

// frame draws the page around a view. A panel stands beside both or, on a narrow screen, in their place.
function frame(navigation, { title, main, panel }) {
  document.title = `${title} · dsr`;
  const other = inChinese() ? { code: 'en', name: 'EN' } : { code: 'zh', name: '中文' };
  const switchLanguage = () => prefer({ language: other.code });
  return [
    h('.page', { inert: Boolean(panel) && !isWide() },
      h('header.top', h('.inner',
        h('span.brand', h('span.rungs', tierNames.map((tier) => h('span', { 'data-tone': tier }))), 'dsr'),
        h('nav', navigation),
        h('button.quiet', { id: 'language', lang: other.code, onclick: switchLanguage }, other.name),
        h('button.quiet', { id: 'theme', onclick: switchTheme, ...named(t('Light or dark')) }, h('span.moon')))),
      h('main', { key: title }, main)),
    panel,
  ];
}

const wideScreen = matchMedia('(min-width: 1000px)');
const isWide = () => wideScreen.matches;

// begin draws the page, and keeps it drawn. saved holds the preferences from an earlier visit.
function begin(saved) {
  Object.assign(preferences, saved);
  addEventListener('hashchange', redraw);
  wideScreen.addEventListener('change', redraw);
  redraw();
}
