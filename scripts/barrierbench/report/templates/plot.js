// A plot of the cases that the filter leaves, in the table's order, as a file that stands alone.
const PLOT_ROWS = 60;
const [ROW_PIXELS, BAR_PIXELS, FIGURE_PIXELS, PAD_PIXELS, CHARACTER_PIXELS] = [20, 280, 130, 10, 6.8];

function svgElement(parent, name, attributes, text = "") {
  const child = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) child.setAttribute(key, value);
  child.textContent = text;
  parent?.append(child);
  return child;
}

function wrappedLines(text, characters) {
  const lines = [""];
  for (const word of text.split(" ")) {
    if (lines.at(-1) && lines.at(-1).length + word.length >= characters) lines.push("");
    lines.push(`${lines.pop()} ${word}`.trim());
  }
  return lines;
}

// What differs among the rows labels each of them, and the rest is the title.
function plotLabels(rows) {
  const unnamed = ["status", "reason", "variant of", "bottleneck (model)"];
  const named = columns.filter((column) => column.labels && !unnamed.includes(column.heading));
  const cells = (column) => new Set(rows.map((row) => cellText(column, row)));
  const isLabel = (column) => column.heading === "barrier" || cells(column).size > 1;
  const part = (column, row) => {
    const text = cellText(column, row);
    const isVariant = columnOf("variant of") && cellText(columnOf("variant of"), row);
    if (column.heading === "barrier") return isVariant ? `${text} [variant]` : text;
    // A trace or a mix is named by a column of its own.
    if (column.heading === "workload") return ["trace", "mix"].includes(text) ? "" : text;
    return text && `${column.heading} ${text}`;
  };
  const label = (chosen, row) => chosen.map((column) => part(column, row)).filter(Boolean).join(", ");
  const [differing, common] = [named.filter(isLabel), named.filter((column) => !isLabel(column))];
  const title = [label(common, rows[0]), ...data.fixed].filter(Boolean).join(", ");
  return { labels: rows.map((row) => label(differing, row)), title };
}

function plotFootnote(rows, leftOut) {
  const column = columnOf("machine");
  const present = new Set(rows.map((row) => column && cellText(column, row)));
  const machines = data.machines.filter(([label]) => !column || present.has(label));
  const runs = rows.map((row) => columnOf("runs").cells[row]);
  const range = [...new Set([Math.min(...runs), Math.max(...runs)])].join(" to ");
  return (
    `Measured on ${machines.map(([, text]) => text).join("; ")}. ` +
    `Means and 95% intervals of ${range} run${range === "1" ? "" : "s"}. ~ or pale: noisy.` +
    (leftOut ? ` ${leftOut} more cases match; narrow the filter to see them.` : "")
  );
}

function plotOf(rows, leftOut) {
  const [means, halves] = ["overhead ns", "± ns"].map((heading) => columnOf(heading));
  const { labels, title } = plotLabels(rows);
  const left = 2 * PAD_PIXELS + CHARACTER_PIXELS * Math.max(...labels.map((label) => label.length));
  const width = left + BAR_PIXELS + FIGURE_PIXELS;
  const ends = rows.flatMap((row) => [-1, 1].map((sign) => means.cells[row] + sign * halves.cells[row]));
  const [least, most] = [Math.min(0, ...ends), Math.max(0.001, ...ends)];
  const x = (ns) => left + (BAR_PIXELS * (ns - least)) / (most - least);

  const svg = svgElement(null, "svg", { width, "font-family": "Verdana, sans-serif", "font-size": 11 });
  const add = (...parts) => svgElement(svg, ...parts);
  let y = 0;
  const addParagraph = (text, style) => {
    for (const line of wrappedLines(text, width / (1.2 * CHARACTER_PIXELS))) {
      add("text", { x: PAD_PIXELS, y: (y += 16), ...style }, line);
    }
  };
  add("rect", { width: "100%", height: "100%", fill: "white" });
  addParagraph(title ? `Overhead: ${title}` : "Overhead", { "font-weight": "bold" });

  const [top, bottom] = [y + PAD_PIXELS, y + PAD_PIXELS + ROW_PIXELS * rows.length];
  const power = 10 ** Math.floor(Math.log10((most - least) / 5));
  const step = power * [1, 2, 5, 10].find((factor) => (most - least) / (factor * power) <= 6);
  for (let index = Math.ceil(least / step); index * step <= most; index++) {
    const at = x(index * step);
    add("line", { x1: at, x2: at, y1: top, y2: bottom, stroke: index ? "#e6e6e6" : "black" });
    add("text", { x: at, y: bottom + 14, "text-anchor": "middle" }, +(index * step).toPrecision(6));
  }
  rows.forEach((row, place) => {
    const [mean, half, middle] = [means.cells[row], halves.cells[row], top + ROW_PIXELS * (place + 0.5)];
    const isNoisy = cellText(statuses, row) === "noisy";
    const bar = { x: x(Math.min(0, mean)), width: Math.abs(x(mean) - x(0)), y: middle - 7, height: 14 };
    add("rect", { ...bar, fill: "#56b4e9", opacity: isNoisy ? 0.35 : 1 });
    add("line", { x1: x(mean - half), x2: x(mean + half), y1: middle, y2: middle, stroke: "black" });
    add("text", { x: left - PAD_PIXELS, y: middle + 4, "text-anchor": "end" }, labels[place]);
    const interval = half === null ? "(no interval)" : `± ${cellText(halves, row)}`;
    const figure = `${cellText(means, row)} ${interval}${isNoisy ? " ~" : ""}`;
    add("text", { x: left + BAR_PIXELS + PAD_PIXELS, y: middle + 4 }, figure);
  });
  y = bottom + 30;
  add("text", { x: left + BAR_PIXELS / 2, y, "text-anchor": "middle" }, "overhead, ns per operation");
  addParagraph(plotFootnote(rows, leftOut), { fill: "#666666" });
  svg.setAttribute("height", y + PAD_PIXELS);
  svg.setAttribute("viewBox", `0 0 ${width} ${y + PAD_PIXELS}`);
  return svg;
}

element("plot").addEventListener("click", () => {
  const rows = matchingRows().filter((row) => columnOf("overhead ns").cells[row] !== null);
  const [figure, link] = [element("own-plot"), element("own-plot-link")];
  figure.hidden = false;
  link.hidden = rows.length === 0;
  if (rows.length === 0) return figure.replaceChildren("None of these cases has a figure.");
  const svg = plotOf(rows.slice(0, PLOT_ROWS), Math.max(0, rows.length - PLOT_ROWS));
  const image = new Image();
  image.alt = "The overhead of the cases that the filter leaves";
  image.style.minWidth = `${0.85 * svg.getAttribute("width")}px`;
  image.src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
  link.firstElementChild.href = image.src;
  figure.replaceChildren(image);
});
