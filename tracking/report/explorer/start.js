// The table is shown first; the charting library is unpacked after it.
function unpack(text) {
  const letters = atob(text), bytes = new Uint8Array(letters.length);
  for (let at = 0; at < letters.length; at++) bytes[at] = letters.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

const [described, packedCodes, library] = byId("explorer").dataset.packed.split(" ");
const sweep = await unpack(described).json(), codes = new Int32Array(await unpack(packedCodes).arrayBuffer());
sweep.columns.forEach((column, at) => {
  column.codes = codes.subarray(at * sweep.rows, (at + 1) * sweep.rows);
  column.text = row => column.labels[column.codes[row]] ?? "–";
});

const filters = sweep.columns.filter(column => column.kind !== "measure" && column.labels.length > 1)
  .map(column => new Filter(column, applyFilters));
const table = new Table(sweep);
const chart = new Chart(sweep, (row, axes) => {
  for (const axis of axes) {
    const there = [...axis.place.keys()].filter(code => axis.place[code] === axis.place[axis.codes[row]]);
    filters.find(filter => filter.column === axis).choose(there);
  }
  applyFilters();
});

function applyFilters() {
  const passes = new Uint8Array(sweep.rows).fill(1);
  let isFiltered = false;
  for (const filter of filters) {
    const allowed = filter.allowed(), codes = filter.column.codes;
    if (allowed) for (let row = 0; row < sweep.rows; row++) passes[row] &= codes[row] >= 0 && allowed[codes[row]];
    isFiltered ||= Boolean(allowed);
  }
  byId("clear").disabled = !isFiltered;
  table.show(passes);
  chart.update(passes);
}

byId("filters").append(...filters.map(filter => filter.box));
byId("clear").onclick = () => {
  for (const filter of filters) filter.choose([]);
  applyFilters();
};
applyFilters();
byId("explorer-off").remove();
byId("explorer").hidden = false;

if (library && chart.axes.length) {
  document.head.append(element("script", {textContent: await unpack(library).text()}));
  byId("charting").hidden = false;
  await chart.build();
}
byId("explorer").dataset.ready = "true";
