// Only one page of films is in the document at a time, which keeps thousands quick.
const PAGE = 100;
const STATES = ["flagged", "refused", "ok"];
const ORDERS = {
  review: (a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state) || ORDERS.highest(a, b),
  highest: (a, b) => (b.cells.score ?? -1) - (a.cells.score ?? -1),
  lowest: (a, b) => (a.cells.score ?? 2) - (b.cells.score ?? 2),
  mask: (a, b) => (a.cells.mask_quality ?? 2) - (b.cells.mask_quality ?? 2),
  given: () => 0,
};
const byId = (id) => document.getElementById(id);
const dialog = document.querySelector("dialog");
let films = [], chosen = [], page = 0, opened = 0;

// A user's text only ever becomes a text node.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const fixed = (cell, places) => Number(cell).toFixed(places);

function picture({ preview, state }, { outlined, large }) {
  if (!preview.picture) return html("span", { class: "soft" }, "No picture");
  const [width, height] = preview.size, side = Math.max(width, height);
  const label = (text, x, y, size) => svg("text", { x, y, "font-size": size * side }, text);
  const size = large ? 0.05 : 0.08, inset = 0.8 * size * side;
  return svg("svg", { class: "picture", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The film" },
    svg("image", { href: `data:image/webp;base64,${preview.picture}`, width, height }),
    ...(outlined ? ["lungs", "marked"].map((name) => svg("path", { class: name, d: preview[name] ?? "" })) : []),
    ...(outlined && large ? (preview.labels ?? []).map((place) => label(...place, 0.034)) : []),
    // Nothing has put a refused film upright, so its sides are not known.
    ...(state === "refused" ? [] : [label("R", inset, inset, size), label("L", width - inset, inset, size)]));
}

function rating(scale, cells) {
  const show = (cell) => (scale.classes.length ? cell : fixed(cell, 1));
  const [low, high] = [cells[`${scale.name}_low`], cells[`${scale.name}_high`]];
  const top = scale.classes.length ? "" : ` of ${scale.range[1]}`;
  return show(cells[scale.name]) + top + (low ? ` (${show(low)} to ${show(high)})` : "");
}

function bar(scale, cells) {
  const [least, most] = scale.range;
  const x = (cell) => 26 + (136 * ((scale.classes.length ? scale.classes.indexOf(cell) : cell) - least)) / (most - least);
  const [low, high] = [cells[`${scale.name}_low`], cells[`${scale.name}_high`]];
  return svg("svg", { class: "bar", viewBox: "0 0 190 18", "aria-hidden": true },
    svg("text", { x: 20, y: 13, "text-anchor": "end" }, String(least)),
    svg("text", { x: 168, y: 13 }, String(most)),
    svg("rect", { x: 26, y: 7, width: 136, height: 4, fill: "#d5dae0" }),
    low && svg("rect", { x: x(low), y: 4, width: x(high) - x(low), height: 10, fill: "#9dbfe4" }),
    svg("rect", { x: x(cells[scale.name]) - 1, y: 0, width: 3, height: 18 }));
}

function remark({ state, cells }) {
  const text = { flagged: `Flagged: ${cells.note ?? ""}`, refused: `Refused: ${cells.reason ?? ""}`, ok: cells.note }[state];
  return text && html("span", { class: state === "ok" ? "soft" : "state" }, text);
}

const nameOf = ({ cells }) => cells.file ?? "(no file)";
const scoreOf = ({ cells }) => [`score ${fixed(cells.score, 2)}`, cells.decision].filter(Boolean).join(", ");
const scalesOf = ({ cells }) => settings.scales.filter((scale) => scale.name in cells);
const theirsOf = ({ cells }) => settings.theirs.filter((name) => name in cells);

function card(film, place) {
  const { cells } = film;
  const own = theirsOf(film).filter((name) => !/^input_file$/i.test(name) && cells[name].length <= 40).slice(0, 2);
  const node = html("button", { class: `card ${film.state}` },
    picture(film, { outlined: true }),
    remark(film),
    cells.score && html("b", {}, scoreOf(film)),
    ...scalesOf(film).slice(0, 2).map((scale) => html("span", {}, `${scale.title} ${rating(scale, cells)}`)),
    html("span", {}, own.map((name) => `${name} ${cells[name]}`).join(", ")),
    html("span", { class: "soft file" }, nameOf(film)));
  node.onclick = () => openFilm(place);
  return node;
}

function table(rows) {
  const row = ([name, ...cells]) => html("tr", {}, html("th", {}, name), ...cells.map((cell) => html("td", {}, cell)));
  return rows.length && html("table", {}, ...rows.map(row));
}

function openFilm(place) {
  if (!chosen[place]) return;
  const film = chosen[(opened = place)], { cells } = film;
  const ours = scalesOf(film).map((scale) => [scale.title, rating(scale, cells), bar(scale, cells)]);
  for (const side of ["right", "left"]) {
    const share = cells[`involved_${side}`];
    if (share) ours.push([`opaque, ${side} lung`, `${fixed(100 * share, 0)}%`]);
  }
  if (cells.score) ours.push(["mask quality", fixed(cells.mask_quality, 2)]);
  byId("name").textContent = `${place + 1} of ${chosen.length}: ${nameOf(film)}`;
  byId("detail").replaceChildren(html("div", { class: film.state },
    html("p", {}, remark(film)),
    html("div", { class: "pair" },
      picture(film, { large: true }), film.preview.lungs && picture(film, { large: true, outlined: true })),
    cells.score && html("h2", {}, scoreOf(film)),
    html("div", { class: "figures" }, table(ours), table(theirsOf(film).map((name) => [name, cells[name]])))));
  if (Math.floor(place / PAGE) !== page) showPage(Math.floor(place / PAGE));
  if (!dialog.open) dialog.showModal();
}

function showPage(number) {
  const start = (page = number) * PAGE, shown = chosen.slice(start, start + PAGE);
  byId("films").replaceChildren(...shown.map((film, place) => card(film, start + place)));
  byId("count").textContent = shown.length ? `${start + 1} to ${start + shown.length} of ${chosen.length}` : "No film matches";
  byId("page").value = page;
  byId("back").disabled = page === 0;
  byId("forward").disabled = start + PAGE >= chosen.length;
  scrollTo(0, 0);
}

function choose() {
  const words = byId("search").value.toLowerCase().split(/\s+/), state = byId("show").value;
  chosen = films
    .filter((film) => (!state || film.state === state) && words.every((word) => film.text.includes(word)))
    .sort(ORDERS[byId("order").value]);
  const length = Math.max(1, Math.ceil(chosen.length / PAGE));
  byId("page").replaceChildren(...Array.from({ length }, (_, number) => new Option(`page ${number + 1}`, number)));
  showPage(0);
}

function readFilm(line) {
  let film;
  try {
    film = JSON.parse(line.textContent);
  } catch {
    return []; // a kill can leave half a line
  }
  // A column may have any name, such as `constructor`.
  const cells = Object.setPrototypeOf(film.cells, null);
  film.state = cells.status === "refused" ? "refused" : cells.flagged === "True" ? "flagged" : "ok";
  const searched = ["file", "note", "reason", "decision", ...settings.theirs];
  film.text = searched.map((name) => cells[name] ?? "").join("\n").toLowerCase();
  return [film];
}

addEventListener("DOMContentLoaded", () => {
  films = [...document.querySelectorAll("script.film")].flatMap(readFilm);
  const count = (state) => films.filter((film) => film.state === state).length;
  const all = films.length === 1 ? "1 film" : `${films.length} films`;
  byId("summary").textContent = `${all}: ${count("flagged")} flagged, ${count("refused")} refused.`;
  byId("unfinished").hidden = films.length >= settings.films;
  byId("unfinished").textContent = `Unfinished: this sheet has ${films.length} of ${settings.films} films.`;
  for (const id of ["search", "show", "order"]) byId(id).oninput = choose;
  byId("outlines").oninput = ({ target }) => document.body.classList.toggle("plain", !target.checked);
  byId("page").oninput = ({ target }) => showPage(Number(target.value));
  byId("back").onclick = () => showPage(page - 1);
  byId("forward").onclick = () => showPage(page + 1);
  byId("earlier").onclick = () => openFilm(opened - 1);
  byId("later").onclick = () => openFilm(opened + 1);
  byId("close").onclick = () => dialog.close();
  dialog.onclose = () => byId("films").children[opened - page * PAGE]?.focus();
  addEventListener("keydown", ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (dialog.open && step) openFilm(opened + step);
  });
  choose();
});
