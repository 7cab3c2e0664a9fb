// Keys, saving while one types, and a job's progress. Every page works without this file.
// No key decides: it takes Enter to confirm.
// A mark on a published text changes nothing by itself, so there one key is enough.
document.documentElement.classList.add("keys");

function walk(step) {
  const rows = [...document.querySelectorAll("a.row, .markable")];
  const place = rows.findIndex((row) => row.contains(document.activeElement));
  rows[place < 0 ? 0 : place + step]?.focus();
}

function close() {
  const panel = document.querySelector(".bar details[open]");
  if (panel) panel.open = false;
  document.activeElement?.blur();
}

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, input:not([type=checkbox])");
  if (event.isComposing) return;
  if (event.key === "Escape") return close();
  if (event.key === "Enter" && event.repeat && !event.target.matches("textarea")) return event.preventDefault();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && document.querySelector("[data-save]")) {
    event.preventDefault();
    return document.querySelector("[data-save]").click();
  }
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const inRow = event.target.closest(".markable")?.querySelectorAll("[data-row-key]") ?? [];
  const marker = [...inRow].find((element) => element.dataset.rowKey === event.key);
  if (marker) {
    event.preventDefault();
    return marker.matches("input") ? marker.focus() : marker.click();
  }
  const target = [...document.querySelectorAll("[data-key]")].find((element) => element.dataset.key === event.key);
  if (target) {
    event.preventDefault();
    if (target.matches("[data-leads]")) return target.click();
    if (target.matches("button")) close();
    if (target.matches("button, input[type=search]")) target.focus({ preventScroll: target.matches("button") });
    else target.click();
  } else if (event.key === "j" || event.key === "k") {
    walk(event.key === "j" ? 1 : -1);
  }
});

// The field takes the focus at once, so that no letter of a reason is read as a key.
document.addEventListener("click", (event) => {
  const panel = event.target.closest(".bar summary")?.parentElement;
  if (!panel || panel.open) return;
  event.preventDefault();
  close();
  panel.open = true;
  panel.querySelector("input[name=reason]").focus({ preventScroll: true });
});

// A form with a field `kept` is saved by the console at each change, one request at a time.
const MOST_WHILE_LEAVING = 60000; // bytes: browsers send no more from a page that is closing
const UNREACHABLE =
  "The console has stopped or was restarted, so nothing was decided. Your text is still in this page. " +
  "Open the console’s new link: what you typed while it ran is there, and you can copy the rest from here.";
const UNSAVED = "The console cannot save what you type. Copy it before you leave this page.";
const changed = new Set();
let saving = Promise.resolve();
let trouble = "";
let hasTyped = false;

const fieldsOf = (form) => new URLSearchParams(new FormData(form));
const isSmall = (form) => fieldsOf(form).toString().length < MOST_WHILE_LEAVING;

async function save(form) {
  changed.delete(form);
  const sent = fetch(document.body.dataset.keep, { method: "POST", body: fieldsOf(form), keepalive: isSmall(form) });
  const status = await sent.then((response) => response.status, () => 0);
  trouble = status === 204 ? "" : status === 0 || status === 403 ? UNREACHABLE : UNSAVED;
  document.getElementById("trouble")?.remove();
  if (!trouble) return;
  const note = Object.assign(document.createElement("p"), { id: "trouble", className: "note bad", textContent: trouble });
  note.setAttribute("role", "alert");
  document.body.append(note);
}

document.addEventListener("input", ({ target: { form } }) => {
  hasTyped = true;
  if (!form?.elements.kept) return;
  changed.add(form);
  saving = saving.then(() => changed.has(form) && save(form));
});

// Such a form leaves the page only once the console has answered, since a browser's error page would take its text away.
let leaving = false;
let checked = false;
document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.elements.kept || checked) return;
  event.preventDefault();
  if (leaving) return;
  leaving = true;
  await (saving = saving.then(() => save(form)));
  if (trouble === UNREACHABLE) return (leaving = false);
  checked = true;
  form.requestSubmit(event.submitter);
  checked = false;
  setTimeout(() => (leaving = false), 2000);
});

addEventListener("beforeunload", (event) => {
  if (leaving) return;
  if (trouble || ![...changed].every(isSmall)) event.preventDefault();
  changed.forEach(save);
});

async function watch(job) {
  const found = await fetch(job.dataset.progress).then((response) => response.json()).catch(() => null);
  const bar = job.querySelector("progress");
  document.getElementById("job-line").textContent = found ? found.line || "Done" : "The console has stopped";
  if (found?.running) {
    if (found.share === null) bar.removeAttribute("value");
    else bar.value = found.share;
    return setTimeout(watch, 1000, job);
  }
  bar.remove();
  job.querySelector("button").remove();
  if (found && !hasTyped && location.pathname + location.search === job.dataset.result) location.reload();
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelector("[data-focus]")?.focus({ preventScroll: true });
  const job = document.getElementById("job");
  if (job) watch(job);
});
