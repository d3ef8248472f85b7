// What every view is built from. Strings only ever become text nodes: the
// page's policy forbids each way of turning one into markup.

// h makes an element from "tag.class.class", optional properties and children.
function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag || 'div');
  element.classList.add(...classes.filter(Boolean));
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (name.startsWith('--')) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? '' : value);
  }
  return fill(element, children);
}

// fill replaces an element's children, leaving out those that are absent.
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false && child !== '') element.append(child);
  }
  return element;
}

// paint fills an element only when what it shows has changed, so that polling
// disturbs neither a selection nor the focus.
function paint(element, data, render) {
  const key = JSON.stringify(data);
  if (element.painted !== key) fill(element, render());
  element.painted = key;
  return element;
}

// Storage may be closed to a file that was opened from a CI artifact.
const preferences = {
  get(name) { try { return localStorage.getItem('dsr.' + name); } catch { return null; } },
  set(name, value) { try { localStorage.setItem('dsr.' + name, value); } catch { /* It holds until a reload. */ } },
};

let language = preferences.get('language') ?? (navigator.language.startsWith('zh') ? 'zh' : 'en');

// t translates a label, and puts its arguments in place of {0}, {1} and so on.
function t(label, ...values) {
  const text = language === 'zh' && Object.hasOwn(chinese, label) ? chinese[label] : label;
  return text.replace(/\{(\d)\}/g, (_, i) => values[i]);
}

const unknown = '–';
const dollars = (usd) => usd == null ? unknown : usd > 0 && usd < 0.00005 ? '<$0.0001' : '$' + usd.toFixed(usd === 0 || usd >= 1 ? 2 : 4);
const cost = (usage) => usage.costUSD == null ? t('unknown') : dollars(usage.costUSD);
const percent = (rate) => rate == null ? unknown : Math.round(100 * rate) + '%';
const tokens = (n) => n < 1000 ? String(n) : n < 999950 ? (n / 1e3).toFixed(1) + 'k' : (n / 1e6).toFixed(1) + 'M';
const traffic = ({ inputTokens, cachedTokens, outputTokens }) =>
  t('{0} in ({1} cached), {2} out', tokens(inputTokens), percent(inputTokens && cachedTokens / inputTokens), tokens(outputTokens));
const routeName = (route) => `${route.provider}/${route.model}` + (route.effort ? ` (${route.effort})` : '');
const moment = (time) => new Date(time).toLocaleString(language === 'zh' ? 'zh-CN' : 'en', {
  month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23',
});

function duration(seconds) {
  const whole = Math.round(seconds), two = (n) => String(Math.floor(n)).padStart(2, '0');
  if (seconds < 59.95) return seconds.toFixed(1) + 's';
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${two(whole % 60)}s`;
  return `${Math.floor(whole / 3600)}h ${two(whole / 60 % 60)}m`;
}

const marks = { passed: '✓', failed: '✕', skipped: '»', cancelled: '–', running: '', pending: '' };
const statuses = Object.keys(marks);
const tierNames = ['easy', 'medium', 'hard'];

const mark = (status) => h('span.mark', { 'data-tone': status, role: 'img', 'aria-label': t(status), title: t(status) }, marks[status]);
const badge = (tone, label = tone) => tone && h('span.badge', { 'data-tone': tone }, t(label));
const notice = (tone, ...text) => h('p.notice', { 'data-tone': tone }, text);
const empty = (...text) => h('p.empty', text);
const tile = (label, value, ...detail) => h('.tile', h('.label', label), h('.value', value), h('.detail', detail));
const card = (title, ...body) => h('section.card', h('h2', title), body);

// shares draws how many tasks have each status.
const shares = (counts) => h('span.shares', { title: countsText(counts) },
  statuses.map((status) => counts[status] > 0 && h('span', { 'data-tone': status, '--share': counts[status] })));
const countsText = (counts) => statuses.filter((s) => counts[s] > 0).map((s) => `${counts[s]} ${t(s)}`).join(' · ');

// table makes a table. A heading that begins with ">" is that of a column of figures.
function table(headings, rows) {
  const kind = (i) => headings[i].startsWith('>') ? '.figure' : '';
  const names = headings.map((name) => name.replace(/^>/, ''));
  return h('.scroll', h('table',
    h('thead', h('tr', names.map((name, i) => h('th' + kind(i), { scope: 'col' }, name)))),
    h('tbody', rows.map((row) => h('tr', row.map((cell, i) => h('td' + kind(i), { 'data-label': names[i] }, cell)))))));
}

// frame draws the page around a view, and again when the language changes.
function frame(navigation, view) {
  const root = document.documentElement;
  const dark = () => (root.dataset.theme ?? (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : '')) === 'dark';
  if (preferences.get('theme')) root.dataset.theme = preferences.get('theme');
  root.lang = language === 'zh' ? 'zh-Hans' : 'en';
  const switchLanguage = () => {
    preferences.set('language', language = language === 'zh' ? 'en' : 'zh');
    frame(navigation, view);
    document.getElementById('language').focus();
  };
  const switchTheme = () => preferences.set('theme', root.dataset.theme = dark() ? 'light' : 'dark');
  const main = h('main');
  fill(document.getElementById('app'),
    h('header.top', h('.inner',
      h('span.brand', h('span.rungs', tierNames.map((tier) => h('span', { 'data-tone': tier }))), 'dsr'),
      navigation(),
      h('button.quiet', { id: 'language', lang: language === 'zh' ? 'en' : 'zh-Hans', onclick: switchLanguage }, language === 'zh' ? 'EN' : '中文'),
      h('button.quiet', { id: 'theme', onclick: switchTheme, 'aria-label': t('Light or dark'), title: t('Light or dark') }, h('span.moon')))),
    main);
  view(main);
}
