// The statistics of past runs.

function statsView() {
  const { heading, query } = folderSwitch(t('Stats'), true);
  const resource = use('stats' + query, () => api('stats' + query));
  return [heading, shown(resource, (stats) => {
    if (stats.total.tasks === 0) return h('.card', noRuns());
    return [
      statsTiles(stats),
      stats.suggestions.map((suggestion) => notice('medium', translate(suggestion))),
      card(t('Against the hard tier'), comparison(stats)),
      groupChart(t('Tier'), stats.byTier, (name) => badge(name)),
      groupChart(t('Model'), stats.byModel, String),
      groupChart(t('Mode'), stats.byMode, String),
    ];
  })];
}

function statsTiles({ total, runs }) {
  return h('.tiles',
    tile(t('Tasks'), total.tasks, runs === 1 ? t('in 1 run') : t('in {0} runs', runs)),
    tile(t('Passed first try'), percent(total.firstTryPassRate), t('{0} escalated', total.escalations)),
    tile(t('Cost'), cost(total.usage), t('{0} of input cached', percent(total.cacheHitRate))),
    tile(t('Per verified task'), dollars(total.costPerVerifiedUSD), t('{0} verified', total.verified)));
}

function comparison({ total, byModel, allHardEstimate: estimate }) {
  const unknown = (why) => h('p.muted.padded', why, ' ', t('Give it under models in your config.'));
  if (!estimate) return unknown(t('No saving can be worked out, as the hard tier’s price is unknown.'));
  const { costUSD: allHard, savedUSD: saved, route } = estimate;
  if (saved == null) {
    const unpriced = byModel.filter((group) => group.usage.costUSD == null).map((group) => group.name);
    return unknown(t('No saving can be worked out, as a price is unknown for tasks that began on {0}.', unpriced));
  }
  const spent = total.usage.costUSD;
  const most = Math.max(spent, allHard);
  const saving = saved < 0
    ? t('Routing cost about {0} more.', dollars(-saved))
    : t('Routing saved about {0} ({1}).', dollars(saved), percent(saved / allHard || 0));
  return h('.compare',
    h('p.saving', saving),
    h('span', t('Spent')), meter('medium', spent / most, dollars(spent)),
    h('span', t('All on hard (estimate)')), meter('hard', allHard / most, dollars(allHard)),
    h('p.muted',
      t('The estimate prices each task’s last attempt as {0}. It leaves out any extra thinking.', routeName(route))));
}

function meter(tone, share, label) {
  return h('span.meter', { 'data-tone': tone, '--share': share || 0 }, h('span.gauge'), h('span.figure', label));
}

function groupChart(title, groups, nameView) {
  const most = Math.max(...groups.map((group) => group.usage.costUSD ?? 0));
  const headings = [
    title, figures(t('Tasks')), t('Passed first try'), t('Cost'),
    figures(t('Escalated')), figures(t('Cached')), figures(t('Mean time')), figures(t('Per verified')),
  ];
  return h('.card.groups', table(headings, groups.map((group) => [
    nameView(group.name),
    group.tasks,
    meter('passed', group.firstTryPassRate, percent(group.firstTryPassRate)),
    meter('medium', group.usage.costUSD / most, cost(group.usage)),
    group.escalations,
    percent(group.cacheHitRate),
    duration(group.meanSeconds),
    dollars(group.costPerVerifiedUSD),
  ])));
}
