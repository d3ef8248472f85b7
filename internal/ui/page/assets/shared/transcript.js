// What a task's agents said and did.

function transcriptView(view, task) {
  return shown(useDetails(view, task), (details) => {
    if (!details) return noDetails();
    const { transcript } = details;
    if (transcript.length === 0) return empty(t('Nothing has been said yet.'));
    followTheEnd();
    return transcript.map((entry, i) =>
      h('', { version: entry.time }, () => entryView(entry, transcript.slice(Math.max(i - 2, 0), i))));
  });
}

// followTheEnd keeps the end of a growing transcript in view, if it is in view now.
function followTheEnd() {
  const body = document.querySelector('.body:has(.entry)');
  if (!body) return;
  const { scrollHeight, scrollTop, clientHeight } = body;
  if (scrollHeight - scrollTop - clientHeight > 40) return;
  afterDrawing(() => {
    if (body.scrollHeight > scrollHeight) body.scrollTop = body.scrollHeight;
  });
}

// entryView is given the two entries before its own.
function entryView({ kind, name = '', text = '', failed = false }, before) {
  const properties = { 'data-kind': kind, 'data-failed': failed };
  const who = (words) => h('span.who', words);
  const gist = (words) => h('span.gist', withoutColours(words.trim().slice(0, 400)).split('\n')[0]);
  const folded = (summary, body = text) => {
    if (!body.trim()) return h('.entry.bare', properties, summary);
    return h('details.entry', { ...properties, open: failed }, h('summary', summary), output(body));
  };
  switch (kind) {
    case 'user':
      return h('.entry.said', properties, who(t('Prompt')), h('p.prose', withoutColours(text)));
    case 'assistant':
      return h('.entry.said', properties, who(t('Model')), h('p.prose', text));
    case 'attempt':
      return folded([who(name), gist(t('system prompt'))]);
    case 'call': {
      const values = argumentsOf(text);
      const main = values.find(([key]) => ['path', 'command', 'pattern'].includes(key)) ?? values[0];
      const lines = values.map(([key, value]) => `${key}:${value.includes('\n') ? '\n' : ' '}${value}`);
      return folded([who(name), gist(main?.[1] ?? '')], lines.join('\n'));
    }
    case 'outcome':
      return folded(who(failed ? translate(name) : t('passed')));
    case 'result': {
      const ofOneCall = before.at(-1)?.kind === 'call' && before.at(-2)?.kind !== 'call';
      return folded([who(ofOneCall ? '↳' : `↳ ${name}`), gist(text)]);
    }
    default:
      return folded([who(t(name || kind)), gist(text)]);
  }
}

// argumentsOf lists a call's arguments as text. A model may have sent no JSON at all.
function argumentsOf(text) {
  const asText = (value) => (typeof value === 'string' ? value : JSON.stringify(value, null, 1));
  try {
    return Object.entries(JSON.parse(text)).map(([key, value]) => [key, asText(value)]);
  } catch {
    return [['arguments', text]];
  }
}
