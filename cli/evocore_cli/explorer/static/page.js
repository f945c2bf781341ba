// Keeps what the user has chosen, sends it to tab.py, and shows the replies. Text is never markup.
"use strict";

const $ = id => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const facts = JSON.parse($("facts").textContent);
const controls = new Map(all(".control").map(each => [each.dataset.key, each]));
const fresh = () => ({
  current: structuredClone(facts.opening), pinned: null, causes: "true_value", other: "", swept: "true_value",
});

let state = remembered() ?? fresh();
let link, serial = 0, remembering, waiting;
let plotted = null, plottedPin = null; // The settings that the plots show.
let sweep = null; // The sweep that is wanted or shown.

const valuesOf = choice => ({ ...facts.starts[choice.start].values, ...choice.changes });
const differing = (one, other) => Object.keys({ ...one, ...other }).filter(key => one[key] !== other[key]);

/** The address holds the state, so a reload or a second tab starts from it. */
function remembered() {
  try {
    const kept = JSON.parse(new URLSearchParams(location.hash.slice(1)).get("state"));
    const known = ({ start, changes }) => Object.hasOwn(facts.starts, start)
      && Object.keys(changes).every(key => Object.hasOwn(facts.starts[start].values, key));
    return known(kept.current) && known(kept.pinned ?? kept.current) ? { ...fresh(), ...kept } : null;
  } catch {
    return null;
  }
}

function send() {
  // A sweep stays true while only its own parameter moves.
  if (sweep && differing(valuesOf(sweep.of), valuesOf(state.current)).some(key => key !== sweep.key)) {
    sweep = null;
    $("swept").classList.add("stale");
    noteSweep($("swept").hidden ? "" : "The setting has changed since this sweep.");
  }
  if (link) {
    link.request = JSON.stringify({ ...state, sweep, serial: ++serial });
    // A huge run can take a while to report for the first time.
    waiting ??= setTimeout(() => replies.progress({ role: sweep ? "sweep" : "current", share: 0 }), 500);
  }
  showSetting();
  clearTimeout(remembering);
  remembering = setTimeout(
    () => history.replaceState(null, "", "#" + new URLSearchParams({ state: JSON.stringify(state) })), 300);
}

function change(key, text) {
  const { start, changes } = state.current;
  delete changes[key]; // The latest change comes last.
  if (text !== facts.starts[start].values[key]) changes[key] = text;
  if (!sweep && all("option", $("sweep-key")).some(each => each.value === key)) offerSweep(key);
  send();
}

function choose(choice) {
  state.current = structuredClone(choice);
  listSweeps();
  send();
}

// --- The setting ---

function showSetting() {
  const { start, changes } = state.current, values = valuesOf(state.current);
  $("start").value = start;
  $("causes").value = state.causes;
  setText($("description"), facts.starts[start].description);
  for (const [key, control] of controls) {
    control.hidden = !(key in values);
    control.classList.toggle("changed", key in changes);
    if (key in values && control.dataset.text !== values[key]) showValue(control, values[key]);
  }
  for (const topic of all("details")) {
    const count = all(".changed", topic).length;
    topic.hidden = !topic.querySelector(".control:not([hidden])");
    setText(topic.querySelector(".count"), count ? `${count} changed` : "");
  }
  for (const id of ["restore", "unpin", "save-pinned", "compare"]) $(id).hidden = !state.pinned;
  setText($("pin"), state.pinned ? "Pin this instead" : "Pin to compare");
  $("differences").textContent = $("differences").title = state.pinned ? differences(state.pinned, state.current) : "";
}

function showValue(control, text) {
  const box = control.querySelector(".value"), slider = control.querySelector("[type=range]");
  control.dataset.text = text;
  if (box.type === "checkbox") box.checked = text === "true";
  else box.value = text;
  if (!slider) return;
  const gaps = facts.stops[control.dataset.key].map(stop => stop === text ? -1 : Math.abs(stop - text));
  const least = Math.min(...gaps.filter(gap => !isNaN(gap)));
  if (isFinite(least)) slider.value = gaps.indexOf(least);
  slider.setAttribute("aria-valuetext", text);
}

function differences(pinned, current) {
  const before = valuesOf(pinned), after = valuesOf(current);
  const parts = differing(before, after).filter(key => key in before && key in after)
    .map(key => `${key} ${before[key]} → ${after[key]}`);
  if (pinned.start !== current.start) parts.unshift(`${pinned.start} → ${current.start}`);
  return parts.length ? `From pinned: ${parts.join(", ")}` : "Pinned. Now change something.";
}

function listSweeps() {
  const values = facts.starts[state.current.start].values, chosen = $("sweep-key").value;
  const keys = [...controls.keys()].filter(key => key in values && facts.levels[key]);
  const label = key => key.includes(".") ? key : controls.get(key).querySelector("label").textContent;
  fill($("sweep-key"), keys.map(key => [key, label(key)]), chosen);
  if (!keys.includes(chosen)) offerSweep(keys[0]);
}

function offerSweep(key, anew = false) {
  if (anew || $("sweep-key").value !== key || !$("sweep-levels").value) $("sweep-levels").value = facts.levels[key];
  $("sweep-key").value = key;
}

// --- The replies ---

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function fill(select, options, value) {
  const listed = JSON.stringify(options);
  if (select.dataset.listed !== listed) select.replaceChildren(...options.map(([name, text]) => new Option(text, name)));
  select.dataset.listed = listed;
  select.value = value;
}

function setStatus(text, { share = null, stale = false, invalid = false } = {}) {
  clearTimeout(waiting);
  waiting = null;
  if (share === null && document.activeElement === $("stop")) $("pin").focus();
  setText($("status"), text);
  $("status").classList.toggle("invalid", invalid);
  $("progress").hidden = $("stop").hidden = share === null;
  $("progress").value = share ?? 0;
  setText($("percent"), share === null ? "" : `${(100 * share).toFixed(1)}%`);
  document.body.classList.toggle("stale", stale);
}

function noteControl(control, text, kind) {
  for (const each of ["idle", "invalid"]) control.classList.toggle(each, each === kind);
  control.querySelector(".value").setAttribute("aria-invalid", kind === "invalid");
  setText(control.querySelector(".note"), text);
}

function noteSweep(text, invalid = false) {
  setText($("sweep-note"), text);
  $("sweep").classList.toggle("invalid", invalid);
}

const asFile = text => "data:application/toml;charset=utf-8," + encodeURIComponent(text);

const replies = {
  progress({ role, share }) {
    for (const control of all(".control.invalid")) noteControl(control, "", "");
    setStatus(role === "sweep" ? "Sweeping…" : "Simulating…", { share, stale: role !== "sweep" });
  },

  shown(reply) {
    ({ current: plotted, pinned: plottedPin } = reply.state);
    for (const [key, control] of controls) noteControl(control, reply.idle[key] ?? "", reply.idle[key] ? "idle" : "");
    fill($("other"), reply.others, reply.other);
    $("clusters").replaceChildren(...reply.clusters.map(([name, colour]) => {
      const entry = document.createElement("span"), dot = document.createElement("i");
      dot.className = "key dot";
      dot.style.color = colour;
      entry.append(dot, name);
      return entry;
    }));
    $("save-toml").href = asFile(reply.texts.toml);
    $("save-pinned").href = asFile(reply.pinned_toml);
    setStatus("");
    document.body.dataset.shown = reply.serial;
  },

  swept({ metrics, metric }) {
    fill($("swept-metric"), metrics, metric);
    $("swept").hidden = false;
    $("swept").classList.remove("stale");
    noteSweep("");
    setStatus("");
  },

  refused({ role, key, message }) {
    if (role === "sweep") {
      sweep = null;
      noteSweep(message, true);
      return setStatus("");
    }
    if (role === "pinned") {
      state.pinned = null;
      return send();
    }
    for (const control of all(".control.invalid")) noteControl(control, "", "");
    const control = controls.get(key);
    if (control) {
      noteControl(control, message, "invalid");
      control.closest("details")?.setAttribute("open", "");
    }
    setStatus(control ? `Not simulated: see ${control.querySelector("label").textContent}.` : message,
      { stale: true, invalid: true });
  },

  unreadable() {
    state = fresh();
    choose(state.current);
  },
};

/** Ask for a session of this load's own, and draw its plots. Bokeh then calls `connect`. */
async function startSession() {
  const { id, token, names } = await (await fetch(".", { method: "POST" })).json();
  for (const anchor of all("[data-table]")) anchor.href = `data/${id}/${anchor.download}`;
  const roots = Object.fromEntries(names.map(name => [name, `plot-${name}`]));
  Bokeh.set_log_level("warn");
  const views = await Bokeh.embed.embed_items({}, [{ token, roots, root_ids: names }]);
  if (!views.length) disconnect();
}

function connect(model) {
  link = model;
  link.properties.reply.change.connect(() => {
    const reply = JSON.parse(link.reply);
    // Older plots are better than none, but an older refusal or progress would mislead.
    if (reply.serial < serial && reply.kind !== "shown") return;
    for (const [id, text] of Object.entries(reply.texts ?? {})) setText($(id), text);
    replies[reply.kind](reply);
    if (reply.kind !== "progress" && reply.serial === serial) document.body.dataset.answered = serial;
  });
  send();
}

function disconnect() {
  link = null;
  setStatus("The connection is lost. If evocore explore still runs, reload this page.", { stale: true, invalid: true });
}

// --- What the user does ---

for (const [key, control] of controls) {
  const box = control.querySelector(".value"), slider = control.querySelector("[type=range]");
  box.onchange = () => change(key, box.type === "checkbox" ? String(box.checked) : box.value.trim());
  if (slider) slider.oninput = () => change(key, facts.stops[key][slider.value]);
}
for (const button of all("[data-lesson]")) {
  button.onclick = () => {
    const { start, before, after } = facts.lessons[button.dataset.lesson];
    Object.assign(state, { pinned: { start, changes: before }, other: "" });
    choose({ start, changes: { ...before, ...after } });
    offerSweep(Object.keys(after)[0]);
    for (const topic of all("details")) topic.open = Object.keys(after).some(key => topic.contains(controls.get(key)));
    controls.get(Object.keys(after)[0]).scrollIntoView({ block: "nearest" });
  };
}
for (const button of all("[data-copy]")) {
  const label = button.textContent;
  button.onclick = async () => {
    getSelection().selectAllChildren($(button.dataset.copy));
    await navigator.clipboard.writeText($(button.dataset.copy).textContent);
    button.textContent = "Copied";
    setTimeout(() => { button.textContent = label; }, 1500);
  };
}
$("start").onchange = $("reset").onclick = () => choose({ start: $("start").value, changes: {} });
$("pin").onclick = () => {
  state.pinned = $("status").classList.contains("invalid") ? plotted : structuredClone(state.current);
  send();
};
$("unpin").onclick = () => { state.pinned = null; $("pin").focus(); send(); };
$("restore").onclick = () => choose(state.pinned);
$("stop").onclick = () => {
  sweep = null;
  state.pinned = plottedPin;
  choose(plotted ?? { start: "level0", changes: {} });
};
$("causes").onchange = () => { state.causes = $("causes").value; send(); };
$("other").onchange = () => { state.other = $("other").value; send(); };
$("swept-metric").onchange = () => { state.swept = $("swept-metric").value; sweep ? send() : $("sweep-form").requestSubmit(); };
$("sweep-key").onchange = () => offerSweep($("sweep-key").value, true);
$("sweep-form").onsubmit = event => {
  event.preventDefault();
  sweep = { of: structuredClone(state.current), key: $("sweep-key").value, levels: $("sweep-levels").value };
  noteSweep("");
  send();
};
document.querySelector(".skip").onclick = event => { event.preventDefault(); $("results").focus(); };
// Back can revive a page from memory, after its connection has ended.
addEventListener("pageshow", event => event.persisted && location.reload());

listSweeps();
showSetting();
startSession().catch(error => { disconnect(); throw error; });
