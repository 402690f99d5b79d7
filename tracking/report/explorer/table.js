// The filters and the table. A row is its place in the ranking; a column's codes sort as its values do, and -1 is none.
const PAGE_ROWS = 12, MOST_BUTTONS = 12;
const byId = id => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function setOptions(select, options) {
  select.replaceChildren();
  for (const [value, text] of options) select.add(new Option(text, value));
}

// A few values are buttons, of which any can be pressed; many are a range.
class Filter {
  constructor(column, changed) {
    const labels = column.labels;
    this.column = column;
    this.box = element("fieldset", {name: column.name},
      element("legend", {title: column.meaning ?? ""}, column.heading));
    if (labels.length <= MOST_BUTTONS || !column.ordered) {
      this.buttons = labels.map(label => element("button", {onclick: event => {
        event.target.setAttribute("aria-pressed", event.target.getAttribute("aria-pressed") !== "true");
        changed();
      }}, label));
      this.box.append(...this.buttons);
    } else {
      this.ends = ["from", "to"].map(end => {
        const select = element("select", {onchange: changed});
        select.setAttribute("aria-label", `${column.heading} ${end}`);
        setOptions(select, labels.entries());
        return select;
      });
      this.box.append(this.ends[0], "to", this.ends[1]);
    }
    this.choose([]);
  }

  // No codes means no filter.
  choose(codes) {
    this.buttons?.forEach((button, code) => button.setAttribute("aria-pressed", codes.includes(code)));
    if (this.ends) [this.ends[0].value, this.ends[1].value] = [codes[0] ?? 0, codes.at(-1) ?? this.column.labels.length - 1];
  }

  // Whether each code passes, or null if every row does.
  allowed() {
    if (this.buttons) {
      const pressed = this.buttons.map(button => button.getAttribute("aria-pressed") === "true");
      return pressed.includes(true) ? pressed : null;
    }
    const [low, high] = this.ends.map(select => Number(select.value)).sort((a, b) => a - b);
    const inside = this.column.labels.map((_, code) => low <= code && code <= high);
    return inside.includes(false) ? inside : null;
  }
}

class Table {
  constructor(sweep) {
    this.sweep = sweep;
    const rank = {heading: "rank", kind: "measure", text: row => row < sweep.ranked ? (row + 1).toLocaleString("en") : "–"};
    const isShown = column => column.kind === "measure" || column.name === "method" || column.labels.length > 1
      || column.name === "status" && sweep.ranked < sweep.rows;
    this.columns = [rank, ...sweep.columns.filter(isShown)];
    this.order = Int32Array.from({length: sweep.rows}, (_, row) => row);
    byId("rows").tHead.rows[0].append(...this.columns.map(column => element("th",
      {className: this.alignment(column), title: column.meaning ?? "", onclick: event => this.sort(column, event.currentTarget)},
      element("button", {}, column.heading))));
    byId("previous").onclick = () => this.turnTo(this.page - 1);
    byId("next").onclick = () => this.turnTo(this.page + 1);
    for (const button of byId("commands").querySelectorAll("button")) button.onclick = () => copy(button);
  }

  alignment(column) {
    return column.kind === "measure" || column.ordered ? "number" : "";
  }

  sort(column, heading) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1, codes = column.codes;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    this.order.sort(codes ? (a, b) => (codes[a] < 0) - (codes[b] < 0) || sign * (codes[a] - codes[b]) || a - b
      : (a, b) => sign * (a - b));
    this.show(this.passes);
  }

  show(passes) {
    this.passes = passes;
    this.rows = this.order.filter(row => passes[row]);
    byId("matching").textContent =
      `${this.rows.length.toLocaleString("en")} of ${this.sweep.rows.toLocaleString("en")} configurations`;
    this.select(this.rows.length === 1 ? this.rows[0] : passes[this.selected] ? this.selected : undefined);
    this.turnTo(0);
  }

  turnTo(page) {
    const pages = Math.max(1, Math.ceil(this.rows.length / PAGE_ROWS));
    this.page = page;
    byId("page").textContent = `Page ${(page + 1).toLocaleString("en")} of ${pages.toLocaleString("en")}`;
    byId("previous").disabled = page === 0;
    byId("next").disabled = page === pages - 1;
    this.shown = [...this.rows.subarray(page * PAGE_ROWS, (page + 1) * PAGE_ROWS)];
    byId("rows").tBodies[0].replaceChildren(...this.shown.map(row => element("tr",
      {tabIndex: 0, onclick: () => this.pick(row), onkeydown: event => event.key === "Enter" && this.pick(row)},
      ...this.columns.map(column => {
        const cell = element("td", {className: this.alignment(column)}, column.text(row));
        cell.dataset.heading = column.heading;
        return cell;
      }))));
    this.highlight();
  }

  highlight() {
    this.shown.forEach((row, at) => byId("rows").tBodies[0].rows[at].setAttribute("aria-selected", row === this.selected));
  }

  pick(row) {
    this.select(row);
    this.highlight();
    byId("commands").scrollIntoView({block: "nearest"});
  }

  select(row) {
    const sweep = this.sweep;
    this.selected = row;
    byId("commands").hidden = row === undefined;
    if (row === undefined) return;
    const words = sweep.columns.map(column => column.words?.[column.codes[row]]).filter(Boolean);
    byId("run-command").textContent = `${sweep.run} ${words.join(" ")} --name ${sweep.name}${row + 1}`;
    byId("fit-command").textContent = `${sweep.fit} --use ${row + 1} --out model.npz`;
    byId("fit-command").parentElement.hidden = row >= sweep.ranked;
  }
}

// MLflow's sandboxed frame is denied navigator.clipboard, but may copy a selection.
function copy(button) {
  getSelection().selectAllChildren(byId(button.dataset.copies));
  button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  setTimeout(() => button.textContent = "Copy", 1500);
}
