// Keys only. Every page works without this file, and no key decides: it takes Enter to confirm.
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
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && typing) {
    event.preventDefault();
    return event.target.form?.querySelector("[data-save]")?.click();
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

// Leaving the editor with unsent changes asks first.
const warn = (event) => event.preventDefault();
document.addEventListener("input", (event) => event.target.name.startsWith("text:") && addEventListener("beforeunload", warn));
document.addEventListener("submit", () => removeEventListener("beforeunload", warn));
