// An evaluation: each route's solve rate against its cost, and the ladder that follows.

function evaluationView(result, configCommand) {
  const ladder = result.heldOut && ladderPoint(result);
  return h('section.card.evaluation', h('h2', t('Solve rate against cost')),
    h('.halves',
      chart(result, ladder),
      h('.stack',
        h('p.finding', finding(result)),
        configCommand && h('dl', tierNames.map((tier) => fact(t(tier), routeName(result.tiers[tier])))),
        ladder && h('p.muted', heldOutText(result)),
        warnings(result.caveats),
        configCommand && commandToCopy(configCommand))),
    table(
      [t('Route'), figures(t('Solved')), figures(t('Rate')), figures(t('95% interval')), figures(t('Cost a task'))],
      result.routes.map(({ route, solved, tasks, rate, costUSD }, i) => [
        [h('span.number', i + 1), route],
        `${solved}/${tasks}`,
        percent(rate.value),
        `${percent(rate.low)} – ${percent(rate.high)}`,
        cost({ costUSD }),
      ])));
}

// ladderPoint places the ladder by its lead over the best route, on tasks that it was not chosen on.
function ladderPoint({ routes, best, heldOut }) {
  const base = routes.find(({ route }) => route === best).rate.value;
  const share = (lead) => Math.min(Math.max(base + lead, 0), 1);
  const { value, low, high } = heldOut.lead;
  return { costUSD: heldOut.costUSD, rate: { value: share(value), low: share(low), high: share(high) } };
}

function finding({ finding, ladder, best, compared }) {
  return {
    saves: t('Proposed: {0}', ladder.join(' → ')),
    noSaving: t('Proposed: {0} alone. No cheaper ladder keeps up with it.', best),
    farAhead: t('Proposed: {0} alone. It is far ahead of every other route.', best),
    unpriced: t('Proposed: {0} alone. Its cost is unknown, so no saving can be shown.', best),
    tooFew: t('Too few tasks to tell: {0} solved the most of these {1}.', best, compared),
    oneRoute: t('Only {0} was measured, so there is nothing to compare.', best),
    noneSolved: t('No route solved any task.'),
  }[finding];
}

function heldOutText(result) {
  const { lead, costShare } = result.heldOut;
  const points = (share) => (share < 0 ? '' : '+') + (100 * share).toFixed(1);
  return t('Beside {0}: {1} points solved ({2} to {3}) at {4} of the cost, if checks catch {5} of wrong work.',
    result.best, points(lead.value), points(lead.low), points(lead.high), percent(costShare), percent(result.catch));
}

// chart numbers its points as the table does. A route with no price has no place on it.
function chart({ routes, ladder: rungs }, ladder) {
  const [width, height, left, right, top, bottom] = [440, 270, 44, 410, 16, 226];
  const priced = routes.filter((route) => route.costUSD != null);
  if (priced.length === 0) return empty(t('No route has a known price.'));
  const dearest = Math.max(...priced.map((route) => route.costUSD), ladder?.costUSD ?? 0) || 1;
  const x = (usd) => left + 12 + ((right - left - 24) * usd) / dearest;
  const y = (rate) => bottom - (bottom - top) * rate;
  const point = ({ costUSD, rate }, tone, label, name) =>
    h('g.point', { 'data-tone': tone, transform: `translate(${x(costUSD)})` },
      h('title', `${name}: ${percent(rate.value)}, ${dollars(costUSD)}`),
      h('line', { y1: y(rate.low), y2: y(rate.high) }),
      h('circle', { cy: y(rate.value), r: 9 }),
      h('text', { y: y(rate.value) + 4 }, label));
  const gridLine = (rate) =>
    h('g.grid',
      h('line', { x1: left, x2: right, y1: y(rate), y2: y(rate) }),
      h('text', { x: left - 6, y: y(rate) + 4, 'text-anchor': 'end' }, percent(rate)));
  const toneOf = ({ route }) => (rungs.includes(route) ? 'medium' : 'skipped');
  return h('svg.chart', { viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': t('Solve rate against cost') },
    [0, 0.25, 0.5, 0.75, 1].map(gridLine),
    [0, dearest / 2, dearest].map((usd) => h('text', { x: x(usd), y: bottom + 22 }, dollars(usd))),
    h('text', { x: (left + right) / 2, y: height - 4 }, t('Cost a task'), ladder && ` · ★ ${t('proposed ladder')}`),
    priced.map((route) => point(route, toneOf(route), routes.indexOf(route) + 1, route.route)),
    ladder && point(ladder, 'passed', '★', t('proposed ladder')));
}
