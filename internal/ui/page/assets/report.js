// The report: one run, from the data that the file itself holds.

const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
const result = embedded('result');
let details;

async function detailsOf(id) {
  details ??= new Map(embedded('details').map((task) => [task.id, task]));
  return details.get(id) ?? { absent: true };
}

document.title = `dsr ${result.run}`;
frame(() => h('nav', h('span.muted', t('Report'))), (main) => new RunView(main, detailsOf).show(result));
