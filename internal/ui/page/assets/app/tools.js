// The tools form: MCP servers, their tools, and skills.

function toolsView() {
  return [h('h1', t('Tools')), formOf('tools').draw(toolsFields)];
}

function toolsFields(form) {
  const { servers, tools, skills, unmatched } = form.data;
  const none = (words) => h('p.muted.padded', words);
  const builtIn = tools.filter((tool) => tool.policy === 'core');
  const controls = [
    unmatched?.map((id) => notice('warning', t('The settings have a rule for {0}, which matches nothing here.', id))),
    servers.map((server) => serverCard(form, server)),
    servers.length === 0 && card(t('MCP servers'), none(t('None yet. Add one under mcpServers in your config.'))),
    h('section.card.items', { key: 'skills' }, h('h2', t('Skills')),
      skills.map((skill) => itemRow(form, skill)),
      skills.length === 0 && none(t('None yet. A skill is a folder with a SKILL.md.'))),
    card(t('Built in'), h('p.line.padded', builtIn.map((tool) => h('code.chip', { title: tool.summary }, tool.name)))),
  ];
  return { controls };
}

function serverCard(form, server) {
  const tone = { ready: 'passed', failed: 'failed', 'needs sign-in': 'warning' }[server.state] ?? 'idle';
  const about = h('',
    h('.title', h('h2', server.name), badge(tone, t(server.state)), server.required && badge('idle', t('required'))),
    h('.muted', t('MCP server. This policy is for each of its tools that has none.')),
    server.error && h('.reason', translate(server.error)));
  return h('section.card.items', { key: 'server ' + server.name },
    h('.item', about, policyField(form, 'tool:' + server.glob, server.name)),
    form.data.tools.filter((tool) => tool.server === server.name).map((tool) => itemRow(form, tool)));
}

function itemRow(form, item) {
  const about = h('',
    h('.line', h('code', item.name), item.category && chip(item.category)),
    h('.muted', item.summary),
    item.error && h('.reason', translate(item.error)));
  return h('.item', { key: item.id }, about, policyField(form, item.id, item.name));
}

function policyField(form, id, name) {
  const { saved, effective, overriddenBy } = form.data.settings[id];
  // What lies under a saved policy is not known until that is removed.
  const inherited = saved == null ? t(effective) : undefined;
  const policies = form.data.policies.map((policy) => [policy, t(policy)]);
  const outweighed = !overriddenBy && saved != null && saved !== effective;
  return h('.field',
    dropdown({ id, 'aria-label': t('Policy of {0}', name) }, inherited, policies, form.get(id),
      (value) => form.set(id, value)),
    form.note(id),
    outweighed && h('span.note', t('Another rule makes this {0}.', t(effective))));
}
