// The tools form: MCP servers, their tools, and skills.

function toolsView(main) {
  const body = h('');
  fill(main, h('h1', t('Tools')), body);
  // An id is "tool:NAME" or "skill:NAME".
  const pathOf = (id) => [id.slice(0, id.indexOf(':')) + 's', id.slice(id.indexOf(':') + 1), 'policy'];
  new Form(body, 'tools', pathOf, (form) => {
    const { servers, tools, skills, unmatched } = form.data;
    const item = (one) => h('.item',
      h('', h('.line', h('code', one.name), one.category && h('span.chip', one.category)), h('.muted', one.summary), one.error && h('.reason', one.error)),
      policyField(form, one.id, one.name));
    const tones = { ready: 'passed', failed: 'failed', 'needs sign-in': 'warning' };
    return [
      unmatched?.map((id) => notice('warning', t('The settings have a rule for {0}, which matches nothing here.', id))),
      servers.map((server) => h('section.card.items',
        h('.item', h('', h('.title', h('h2', server.name), badge(tones[server.state] ?? 'idle', server.state), server.required && badge('idle', 'required')),
          h('.muted', t('MCP server. This policy is for each of its tools that has none.')), server.error && h('.reason', server.error)),
        policyField(form, 'tool:' + server.glob, server.name)),
        tools.filter((tool) => tool.server === server.name).map(item))),
      servers.length === 0 && card(t('MCP servers'), h('p.muted.padded', t('None yet. Add one under mcpServers in your config.'))),
      h('section.card.items', h('h2', t('Skills')), skills.map(item),
        skills.length === 0 && h('p.muted.padded', t('None yet. A skill is a folder with a SKILL.md.'))),
      card(t('Built in'), h('p.line.padded', tools.filter((tool) => tool.policy === 'core').map((tool) => h('code.chip', { title: tool.summary }, tool.name)))),
    ];
  });
}

function policyField(form, id, name) {
  const fallback = inherited(form, id);
  return h('.field', dropdown({ id, 'aria-label': t('Policy of {0}', name) }, fallback && t(fallback),
    form.data.policies.map((policy) => [policy, t(policy)]), form.get(id), (value) => form.set(id, value)), form.override(id));
}
