// Words and figures, in the user's language.

const inChinese = () => preferences.language === 'zh';
const fillIn = (template, values) => template.replace(/\{(\d)\}/g, (_, i) => values[i]);

// t translates a label, and puts its arguments in place of {0}, {1} and so on.
function t(label, ...values) {
  return fillIn(inChinese() && Object.hasOwn(chinese, label) ? chinese[label] : label, values);
}

let messagePatterns;

// translate translates a message that dsr wrote, line by line. A line that fits no template stays as it is.
function translate(message) {
  if (!inChinese()) return message;
  messagePatterns ??= Object.entries(chineseMessages).map(([english, translation]) => {
    const pattern = english.replace(/[.*+?^$()|[\]\\]/g, '\\$&').replace(/\{\d\}/g, '(.+?)');
    return { pattern: new RegExp(`^${pattern}$`), translation };
  });
  return message.split('\n').map(translateLine).join('\n');
}

function translateLine(line) {
  const longest = 400; // A longer line quotes something, and would be slow to match.
  const [, opening, rest] = line.match(/^(\s*(?:\S+:\d+(?::\d+)?: )?)(.*)$/s);
  const fit = rest.length <= longest && messagePatterns.find(({ pattern }) => pattern.test(rest));
  return fit ? opening + fillIn(fit.translation, rest.match(fit.pattern).slice(1).map(translateLine)) : line;
}

// translateReason translates the label of a reason for a score, such as "light work (typo) -2.5".
function translateReason(reason) {
  const parts = reason.match(/^(.+?)(?: \((.*)\))? ([+-][\d.]+)$/);
  if (!parts || !inChinese()) return translate(reason);
  const [, label, words, points] = parts;
  const name = Object.hasOwn(chineseReasons, label) ? chineseReasons[label] : label;
  return words ? `${name}（${translate(words)}）${points}` : `${name} ${points}`;
}

// withoutColours removes a terminal's escape sequences from what a command printed.
const withoutColours = (text) => text.replace(/\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\(B)/g, '');

const noFigure = '–';

function dollars(usd) {
  if (usd == null) return noFigure;
  if (usd > 0 && usd < 0.00005) return '<$0.0001';
  return '$' + usd.toFixed(usd === 0 || usd >= 1 ? 2 : 4);
}

const cost = (usage) => (usage.costUSD == null ? t('unknown') : dollars(usage.costUSD));
const percent = (rate) => (rate == null ? noFigure : Math.round(100 * rate) + '%');
const scoreText = (score) => String(Number(score.toFixed(2)));
const routeName = (route) => `${route.provider}/${route.model}` + (route.effort ? ` (${route.effort})` : '');

function tokens(count) {
  if (count < 1000) return String(count);
  return count < 999950 ? (count / 1e3).toFixed(1) + 'k' : (count / 1e6).toFixed(1) + 'M';
}

function traffic({ inputTokens, cachedTokens, outputTokens }) {
  const cached = percent(inputTokens && cachedTokens / inputTokens);
  return t('{0} in ({1} cached), {2} out', tokens(inputTokens), cached, tokens(outputTokens));
}

function moment(time) {
  const form = { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' };
  return new Date(time).toLocaleString(inChinese() ? 'zh-CN' : 'en', form);
}

function duration(seconds) {
  const whole = Math.round(seconds);
  const twoDigits = (n) => String(Math.floor(n)).padStart(2, '0');
  if (seconds < 0.05) return '<0.1s';
  if (seconds < 59.95) return seconds.toFixed(1) + 's';
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${twoDigits(whole % 60)}s`;
  return `${Math.floor(whole / 3600)}h ${twoDigits((whole / 60) % 60)}m`;
}
