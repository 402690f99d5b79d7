// A heat map or curves of the ranked rows that pass the filters, drawn by BokehJS.
const MOST_IN_LEGEND = 7, MOST_MARKED = 400;

class Chart {
  constructor(sweep, narrowTo) {
    Object.assign(this, {sweep, narrowTo});
    const importance = axis => (sweep.byImportance.indexOf(axis.name) + 1) || sweep.columns.length;
    this.axes = sweep.columns.filter(column => column.places).sort((a, b) => importance(a) - importance(b));
    this.measures = sweep.columns.filter(column => column.sign);
    const named = columns => columns.map(column => [column.name, column.heading]);
    setOptions(byId("measure"), named(this.measures));
    setOptions(byId("across"), named(this.axes));
    setOptions(byId("by"), [["", "nothing"], ...named(this.axes)]);
    // The winner's axes with the most values make the most telling map.
    const [across, by] = this.axes.filter(axis => axis.codes[0] >= 0).sort((a, b) => b.places.length - a.places.length);
    byId("across").value = (across ?? this.axes[0])?.name;
    byId("by").value = by?.name ?? "";
    byId("view").value = by ? "heat map" : "curves";
    for (const select of byId("charting").querySelectorAll("select")) select.onchange = () => this.build();
  }

  async build() {
    const chosen = id => this.sweep.columns.find(column => column.name === byId(id).value);
    [this.measure, this.across, this.by] = ["measure", "across", "by"].map(chosen);
    if (this.by === this.across) this.by = undefined;
    this.isMap = byId("view").value === "heat map";
    this.title = `${byId("statistic").value} ${this.measure.heading}${this.measure.unit ? ` (${this.measure.unit})` : ""}`;
    this.cells = new Bokeh.ColumnDataSource();
    const plot = this.plot = Bokeh.Plotting.figure({
      height: 360, sizing_mode: "stretch_width", tools: [], toolbar_location: null, outline_line_color: null,
      x_axis_type: !this.isMap && this.across.scale === "log" ? "log" : "linear",
      x_axis_label: this.across.heading, y_axis_label: this.isMap ? this.by?.heading ?? "" : this.title,
    });
    Object.assign(plot.axis, {axis_label_text_font_style: "normal", major_label_text_font_size: "12px", minor_tick_line_color: null});
    plot.xgrid.visible = false;
    this.update(this.passes, true);
    const marks = this.isMap ? this.drawMap() : this.drawCurves();
    const tips = [this.across, this.by].flatMap((axis, at) => axis ? [[axis.heading, at ? "@by" : "@across"]] : []);
    tips.push([this.title, "@text"], ["configurations", "@count"], ["rank of that one", "@rank"]);
    plot.add_tools(new Bokeh.HoverTool({renderers: [marks], tooltips: tips, limit: 3}));
    plot.add_tools(new Bokeh.TapTool({renderers: [marks], behavior: "inspect", callback: {execute: (_, {source}) => {
      const row = source.data.row[source.inspected.indices[0]];
      if (row !== undefined) this.narrowTo(row, [this.across, this.by].filter(Boolean));
    }}}));
    this.update(this.passes);
    const holder = element("div");
    this.view?.then(view => view.remove());
    byId("chart").replaceChildren(holder);
    await (this.view = Bokeh.Plotting.show(plot, holder));
  }

  drawMap() {
    const palette = Bokeh.Palettes.Viridis256;
    this.mapper = new Bokeh.LinearColorMapper({palette: this.measure.sign > 0 ? palette : palette.toReversed()});
    this.bar = new Bokeh.ColorBar({color_mapper: this.mapper, width: 12, title: this.title, title_text_font_style: "normal",
      major_label_text_font_size: "12px", ticker: new Bokeh.FixedTicker()});
    this.plot.add_layout(this.bar, "right");
    this.plot.x_range.range_padding = this.plot.y_range.range_padding = 0;
    this.plot.ygrid.visible = false;
    return this.plot.rect({x: {field: "x"}, y: {field: "y"}, width: 1, height: 1, dilate: true, source: this.cells,
      fill_color: {field: "shade", transform: this.mapper}, line_color: null});
  }

  drawCurves() {
    if (this.across.scale === "names") this.plot.x_range.setv({range_padding: 1, range_padding_units: "absolute"});
    this.lines = new Bokeh.ColumnDataSource({data: {xs: [], ys: [], colour: []}});
    this.plot.multi_line({xs: {field: "xs"}, ys: {field: "ys"}, line_color: {field: "colour"}, line_width: 1.5,
      source: this.lines, visible: this.across.ordered});
    return this.plot.scatter({x: {field: "x"}, y: {field: "y"}, size: {field: "size"}, fill_color: {field: "colour"},
      line_color: null, source: this.cells});
  }

  // For each pair of places: the rows there, and the one of them that the statistic picks.
  gather(passes) {
    const {across, by, measure} = this, groups = new Map();
    for (let row = 0; row < this.sweep.ranked; row++) {
      if (!passes[row] || across.codes[row] < 0 || by?.codes[row] < 0 || measure.codes[row] < 0) continue;
      const key = (by ? by.place[by.codes[row]] : 0) * across.places.length + across.place[across.codes[row]];
      groups.get(key)?.push(row) ?? groups.set(key, [row]);
    }
    const share = {best: 0, median: 0.5, worst: 1}[byId("statistic").value];
    return [...groups].sort((a, b) => a[0] - b[0]).map(([key, rows]) => {
      rows.sort((a, b) => measure.sign * (measure.codes[b] - measure.codes[a]));
      const row = rows[Math.floor(share * (rows.length - 1))];
      return {row, count: rows.length, x: key % across.places.length, y: Math.floor(key / across.places.length),
        value: measure.values[measure.codes[row]]};
    });
  }

  update(passes, onlyColumns = false) {
    this.passes = passes;
    if (!this.plot) return;
    const cells = onlyColumns ? [] : this.gather(passes), each = read => cells.map(read);
    const data = {row: each(cell => cell.row), rank: each(cell => String(cell.row + 1)), count: each(cell => String(cell.count)),
      text: each(cell => this.measure.text(cell.row)), across: each(cell => this.across.text(cell.row)),
      by: each(cell => this.by?.text(cell.row) ?? ""), x: [], y: [], shade: [], size: [], colour: []};
    byId("legend").replaceChildren();
    if (!onlyColumns) Object.assign(data, this.isMap ? this.placeMap(cells) : this.placeCurves(cells));
    for (const [name, values] of Object.entries(data)) if (values.length < cells.length) delete data[name];
    this.cells.data = data;
    byId("chart").style.visibility = cells.length || onlyColumns ? "" : "hidden";
    byId("chart-note").textContent = !cells.length ? "No ranked configuration passes the filters and has these axes."
      : `Each ${this.isMap ? "cell" : "point"} is the ${byId("statistic").value} of the configurations there that pass the filters. `
        + (this.isMap ? "Yellow is best, and the colours take finer steps near it. " : "")
        + "Hover for its values, or click to filter to it.";
  }

  // The places in use become 0, 1, 2..., with as many of their names on the axis as fit.
  nameTicks(axes, column, used, most) {
    const present = [...new Set(used)].sort((a, b) => a - b), names = present.map(place => column?.places[place] ?? "");
    const step = column?.ordered ? Math.ceil(names.length / most) : 1;
    axes.ticker = new Bokeh.FixedTicker({ticks: [...names.keys()].filter(at => at % step === 0)});
    axes.major_label_overrides = new Map(names.entries());
    const position = new Map(present.map((place, at) => [place, at]));
    return used.map(place => position.get(place));
  }

  placeAcross(cells) {
    const width = byId("chart").clientWidth - 130, longest = Math.max(...this.across.places.map(name => name.length));
    const most = Math.max(2, Math.floor(width / (8 * longest + 24)));
    this.plot.xaxis.major_label_orientation = !this.across.ordered && this.across.places.length > most ? 0.6 : 0;
    return this.nameTicks(this.plot.xaxis, this.across, cells.map(cell => cell.x), most);
  }

  // As in the fixed heat map, the colour follows the logarithm of the distance from the best.
  placeMap(cells) {
    const {sign, factor, unit} = this.measure;
    const signed = cells.map(cell => sign * cell.value);
    const best = signed.reduce((a, b) => Math.max(a, b), signed[0] ?? 0);
    const range = signed.reduce((a, b) => Math.max(a, best - b), unit ? this.sweep.leastColourRange : Math.abs(best) / 50 || 1);
    const offset = unit ? this.sweep.colourOffset : Math.abs(best) || 1;
    const shade = value => -sign * Math.log(best - sign * value + offset);
    const [low, high] = [sign * best, sign * (best - range)].map(shade).sort((a, b) => a - b);
    const ticks = new Map();
    for (let step = 0.03; step < 1; step += 0.94 / 6) {
      const value = factor * sign * (best + offset - Math.exp(-sign * (low + step * (high - low))));
      const round = unit ? Number(value.toFixed(range < 0.15 ? 1 : 0)) : Number(value.toPrecision(3));
      ticks.set(shade(round / factor), round.toLocaleString("en"));
    }
    this.mapper.setv({low, high});
    this.bar.ticker.ticks = [...ticks.keys()].filter(tick => low <= tick && tick <= high);
    this.bar.major_label_overrides = ticks;
    return {x: this.placeAcross(cells), y: this.nameTicks(this.plot.yaxis, this.by, cells.map(cell => cell.y), 14),
      shade: cells.map(cell => shade(cell.value))};
  }

  placeCurves(cells) {
    const {across, by, sweep} = this, curves = [...new Set(cells.map(cell => cell.y))];
    const isFew = curves.length <= (by?.ordered ? MOST_IN_LEGEND : sweep.colours.length);
    const colours = new Map(curves.map((place, at) => [place,
      isFew ? sweep.colours[at] : Bokeh.Palettes.Viridis256[Math.round(235 * at / (curves.length - 1))]]));
    const x = across.scale === "names" ? this.placeAcross(cells) : cells.map(cell => across.x[across.codes[cell.row]]);
    const y = cells.map(cell => this.measure.factor * cell.value);
    const split = values => curves.map(place => values.filter((_, at) => cells[at].y === place));
    this.lines.data = {xs: split(x), ys: split(y), colour: [...colours.values()]};
    const step = by?.ordered ? Math.ceil(curves.length / MOST_IN_LEGEND) : 1;
    for (const place of by ? curves.filter((_, at) => at % step === 0) : []) {
      const swatch = element("i"), colour = colours.get(place);
      swatch.style.background = typeof colour === "string" ? colour : `#${colour.toString(16).padStart(8, "0")}`;
      byId("legend").append(element("span", {}, swatch, `${by.heading} = ${by.places[place]}`));
    }
    return {x, y, size: cells.map(() => cells.length > MOST_MARKED ? 3 : 8), colour: cells.map(cell => colours.get(cell.y))};
  }
}
