"use strict";
// Only a page of rows is ever in the document, so that 100,000 cases stay quick.
const PAGE_ROWS = 200;
const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const columns = data.columns;
const anchors = new Map(data.anchors);
const columnOf = (heading) => columns.find((column) => column.heading === heading);
const statuses = columnOf("status");
const order = statuses.cells.map((_, row) => row);
let shownRows = PAGE_ROWS;

function cellText(column, row) {
  const cell = column.cells[row];
  if (column.labels) return column.labels[cell];
  if (cell === null) return "–";
  if (column.areWhole) return String(cell);
  return cell.toFixed(Math.abs(cell) < 10 ? 3 : Math.abs(cell) < 100 ? 2 : 1);
}

// A word matches part of any text cell; "heading=text" matches the whole of that column's.
function matcher(word) {
  const [, heading, wanted] = word.match(/^([^=]+)=(.*)$/) ?? [];
  const searched = columns.filter((column) => column.labels);
  const named = searched.find((column) => column.heading === heading?.replace(/[-_]/g, " "));
  const matches = (label) => (named ? label === wanted : label.includes(word));
  const tests = (named ? [named] : searched).map((column) => {
    const hits = column.labels.map((label) => matches(label.toLowerCase()));
    return (row) => hits[column.cells[row]];
  });
  return (row) => tests.some((test) => test(row));
}

function matchingRows() {
  const matchers = element("filter").value.toLowerCase().split(/\s+/).filter(Boolean).map(matcher);
  return order.filter((row) => matchers.every((matches) => matches(row)));
}

function draw() {
  const rows = matchingRows();
  const body = document.createElement("tbody");
  for (const row of rows.slice(0, shownRows)) {
    const line = body.insertRow();
    line.className = cellText(statuses, row);
    for (const column of columns) {
      const cell = line.insertCell();
      const text = cellText(column, row);
      if (column.heading === "barrier") {
        const link = cell.appendChild(document.createElement("a"));
        link.href = `#${anchors.get(text)}`;
        link.textContent = text;
      } else {
        cell.textContent = text;
      }
      if (!column.labels) cell.className = "number";
    }
  }
  element("table").tBodies[0].replaceWith(body);
  const [matching, all] = [rows, order].map((list) => list.length.toLocaleString("en"));
  const cut = rows.length > shownRows;
  element("count").textContent =
    `${matching} of ${all} cases` + (cut ? `; the first ${shownRows} are shown` : "");
  element("more").hidden = !cut;
}

// What was not measured stays last, whichever way the rest is sorted.
function sortBy(column, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  order.sort((first, second) => {
    const [a, b] = [column.cells[first], column.cells[second]];
    return (a === null) - (b === null) || sign * (a - b);
  });
  draw();
}

for (const column of columns) {
  column.areWhole = column.cells.every((cell) => cell === null || Number.isInteger(cell));
  const heading = document.createElement("th");
  const button = heading.appendChild(document.createElement("button"));
  heading.scope = "col";
  if (!column.labels) heading.className = "number";
  button.textContent = column.heading;
  heading.addEventListener("click", () => sortBy(column, heading));
  element("table").tHead.rows[0].append(heading);
}
element("filter").addEventListener("input", () => {
  shownRows = PAGE_ROWS;
  draw();
});
element("more").addEventListener("click", () => {
  shownRows += 2 * PAGE_ROWS;
  draw();
});
draw();
