// The tables and charts.

function panel(title, content, remark) {
  const scroller = html("div", {class: "scroller"}, [content]);
  const footnote = remark && html("p", {class: "muted"}, [remark]);
  return html("section", {class: "panel"}, [html("h2", {}, [title]), scroller, footnote]);
}

function table([headings, ...rows]) {
  const line = ([title, ...cells]) => html("tr", {}, [
    html("th", {scope: "row"}, [title]),
    ...cells.map(cell => html("td", {}, [cell])),
  ]);
  const head = html("tr", {}, headings.map(heading => html("th", {scope: "col"}, [heading])));
  return html("table", {}, [html("thead", {}, [head]), html("tbody", {}, rows.map(line))]);
}

/** How often each of the numbers occurs. */
function histogram(numbers, unit, titleOf) {
  const groups = [...grouped(numbers, number => number)].sort(([a], [b]) => a - b);
  const most = Math.max(...groups.map(([, members]) => members.length));
  const bar = length => html("div", {class: "length", style: `width: ${110 * length / most}px`});
  return table([["", unit, ""], ...groups.map(([number, {length}]) => [titleOf(number), length, bar(length)])]);
}

function fillCounts(view) {
  const tables = data.tables.map(([title, rows, remark]) => panel(title, table(rows), remark));
  view.append(html("div", {class: "panels"}, tables));
  if (isEvaluation || !paintings.length) return;

  const figures = paintings.flatMap(entry => entry.figures);
  const charts = countedParts.map(part => {
    const titleOf = number => link({has: exactly(part, number)}, {}, [exactly(part, number)]);
    const numbers = figures.map(figure => figure.counts[part]);
    return panel(`Figures by ${parts[part].name}s`, histogram(numbers, "figures", titleOf));
  });
  const sides = paintings.map(entry => 2 ** Math.ceil(Math.log2(Math.max(...entry.size))));
  charts.push(panel("Longer side", histogram(sides, "images", side => `up to ${formatted(side)} px`)));

  const heatMaps = data.heatMaps.map(([name, base64]) => {
    return html("figure", {}, [html("img", {src: jpeg(base64), alt: ""}), html("figcaption", {}, [name])]);
  });
  const remark = "From black, where that joint never lies, through red to yellow, where it lies most often.";
  view.append(
    html("div", {class: "panels"}, charts),
    panel("Where joints lie in the picture", html("div", {class: "heat-maps"}, heatMaps), remark),
  );
}
