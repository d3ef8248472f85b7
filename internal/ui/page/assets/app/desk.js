// What a user can do with a task: apply it, drop it, or ask for a change.

class Desk {
  constructor(path) {
    this.path = path;
    // asking holds the task and the verb that await a confirmation, and messages the unsent text of each task.
    this.asking = null;
    this.messages = new Map();
    // sent is the latest action that this page asked for, as the server first answered.
    this.sent = null;
  }

  draw(run, task, resource) {
    const { action: polled, allowance } = resource.value;
    const action = this.sent && this.sent.number > polled.number ? this.sent : polled;
    const busy = action.status === 'running' || this.sending;
    const isLive = run.result.status === 'running';
    const verbs = actionsOn(run, task);
    const own = action.run === run.result.run && action.task === task.id;
    if (verbs.length === 0 && !own) return null;
    const asked = this.asking?.task === task.id && verbs.includes(this.asking.verb) && !busy && !isLive;
    const send = (verb) => this.send({ verb, task: task.id, message: this.messages.get(task.id) }, resource);
    const button = (verb) => {
      const onclick = () => (verb === 'apply' ? send(verb) : this.ask({ verb, task: task.id }));
      return h('button.plain', { id: verb, disabled: busy || isLive, onclick }, verbLabel(verb));
    };
    return [
      h('', { role: 'status' }, this.refusal?.task === task.id
        ? notice('failed', translate(this.refusal.message))
        : own && actionOutcome(action)),
      asked ? this.question(run, task, allowance, send) : h('.line', verbs.map(button),
        !own && (busy || isLive) && h('span.muted', t('Work is under way. These wait until it ends.'))),
    ];
  }

  ask(asking) {
    const opener = this.asking?.verb;
    this.asking = asking;
    this.refusal = null;
    redraw();
    focusOn(asking ? '#message, #cancel' : `#${opener}`);
  }

  question(run, task, allowance, send) {
    const { verb } = this.asking;
    const onsubmit = (event) => {
      event.preventDefault();
      send(verb);
    };
    const onkeydown = (event) => {
      if (event.key !== 'Escape') return;
      event.stopPropagation();
      this.ask(null);
    };
    const confirmation = verb === 'drop'
      ? h('button.primary.danger', { id: 'confirm' }, t('Drop for good'))
      : h('button.primary', { id: 'confirm', disabled: allowance === 0 }, t('Send'));
    return h('form.stack', { onsubmit, onkeydown },
      verb === 'drop' ? dropWarning(run, task) : [this.messageField(task), spendingNote(run, task, allowance)],
      h('.line', confirmation,
        h('button.plain', { id: 'cancel', type: 'button', onclick: () => this.ask(null) }, t('Cancel'))));
  }

  messageField(task) {
    return h('textarea', {
      id: 'message',
      rows: 3,
      required: true,
      placeholder: t('What should change?'),
      'aria-label': t('What should change?'),
      value: this.messages.get(task.id) ?? '',
      oninput: ({ target }) => this.messages.set(task.id, target.value),
    });
  }

  async send(action, resource) {
    this.sending = true;
    this.refusal = null;
    redraw();
    focusOn('.tabs [aria-current]'); // The button that had the focus is now gone or disabled.
    try {
      this.sent = await api(`${this.path}/actions`, action);
      this.asking = null;
      if (action.verb === 'change') this.messages.delete(action.task);
    } catch (error) {
      this.refusal = { task: action.task, message: error.message };
    }
    this.sending = false;
    redraw();
    resource.refresh();
  }
}

function dropWarning(run, task) {
  const others = run.dependents(task).map(({ id }) => id);
  return h('p',
    t('This takes {0} off the branch, and checks what is left. No resume brings it back.', task.id),
    others.length > 0 && [' ', h('b', t('These need it, and go too: {0}', others.join(', ')))]);
}

// spendingNote says what a change may cost. Like any resume, it also finishes what a stopped run left.
function spendingNote(run, task, allowance) {
  const unfinished = run.result.tasks.filter(({ status }) => status === 'cancelled').length;
  const heldUp = run.dependents(task).filter(({ status }) => status === 'skipped').length;
  return h('p.muted.budget', budgetText(allowance), ' ',
    unfinished > 0 && h('b', t('It also goes on with the tasks that were cut off ({0}).', unfinished)), ' ',
    heldUp > 0 && h('b', t('If it passes, the tasks that it held up run too ({0}).', heldUp)));
}

function budgetText(allowance) {
  if (allowance == null) return t('This asks a model, and has no budget. To set one, start dsr ui with --budget.');
  if (allowance === 0) return t('The budget is spent. To go on, use dsr resume with a higher --budget.');
  return t('This asks a model, and may spend up to {0}.', dollars(allowance));
}

function actionOutcome({ verb, status, message, output: printed }) {
  if (status === 'running') {
    const words = { apply: t('Applying…'), drop: t('Dropping, and checking the rest…'), change: t('Changing…') };
    return notice('running', words[verb]);
  }
  if (status === 'failed') {
    const words = {
      apply: t('It was not applied.'),
      drop: t('The drop had a problem.'),
      change: t('The change failed.'),
    };
    return notice('failed', h('b', words[verb]), '\n', translate(printed), verb === 'change' && `\n\n${message}`);
  }
  const applied = printed ? t('Applied: {0}', printed.split('\n').join(', ')) : t('Your checkout has this already.');
  return notice('passed', { apply: applied, drop: t('Dropped.'), change: t('The change passed.') }[verb]);
}
