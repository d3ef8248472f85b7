// A task's candidates, side by side.

function candidatesView(view, task) {
  const { choice } = task;
  return [
    choice && notice(choice.by === 'none' ? 'failed' : 'passed', howChosen(choice), ' ', choice.reasons),
    h('.candidates', candidatesOf(task).map((candidate) => candidateView(view, candidate, choice))),
  ];
}

function howChosen({ by, candidate }) {
  return {
    none: t('No candidate passed.'),
    gates: t('{0} alone passed.', candidate),
    evidence: t('{0} had the strongest evidence.', candidate),
    judge: t('The judge chose {0}.', candidate),
    size: t('{0} was the smallest change.', candidate),
  }[by];
}

function candidateView(view, candidate, choice) {
  const chosen = choice?.candidate === candidate.id && choice.by !== 'none';
  return h('section.candidate', { key: candidate.id, 'data-chosen': chosen },
    h('.title', mark(candidate.status), view.taskLink(candidate.id), chosen && badge('passed', t('chosen'))),
    h('.stack',
      candidate.error && notice(candidate.status, translate(candidate.error)),
      h('dl',
        findings(candidate),
        fact(t('Route'), candidate.model && routeName(candidate)),
        fact(t('Cost'), `${cost(candidate.usage)} · ${duration(view.run.secondsOf(candidate))}`))),
    h('p.prose', candidate.answer),
    h('.stack', diffView(view, candidate)));
}
