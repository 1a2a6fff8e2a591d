// Filter, search and keys for the HTML report. The page reads without them.
(() => {
  "use strict";

  /**
   * @template {Element} T
   * @param {string} selector
   * @param {new () => T} type
   * @returns {T[]}
   */
  function all(selector, type) {
    return [...document.querySelectorAll(selector)].flatMap((e) => (e instanceof type ? [e] : []));
  }

  const cases = all(".case", HTMLDetailsElement);
  const filters = all("#filters button", HTMLButtonElement);
  const [search] = all("#search", HTMLInputElement);
  const [status] = all("#status", HTMLElement);
  const [expand] = all("#expand", HTMLButtonElement);
  const [theme] = all("#theme", HTMLButtonElement);
  let standing = "";

  /** @type {Map<Element, string>} */
  const texts = new Map();

  /**
   * Returns all that a case says, its folded parts too.
   * @param {Element} element
   * @returns {string}
   */
  function textOf(element) {
    const text = texts.get(element) ?? (element.textContent ?? "").toLowerCase();
    texts.set(element, text);
    return text;
  }

  /** @returns {HTMLDetailsElement[]} */
  function shown() {
    return cases.filter((c) => !c.hidden);
  }

  /** @returns {void} */
  function labelExpand() {
    expand.textContent = shown().some((c) => !c.open) ? "Expand all" : "Collapse all";
  }

  /** @returns {void} */
  function applyFilter() {
    const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const c of cases) {
      const wanted = standing === "" || c.dataset.standing === standing;
      c.hidden = !wanted || !terms.every((term) => textOf(c).includes(term));
    }
    for (const filter of filters) {
      filter.setAttribute("aria-pressed", String(filter.value === standing));
    }
    const count = shown().length;
    if (count === cases.length) {
      status.textContent = "";
    } else {
      status.textContent = count === 0 ? "No case matches." : `${count} of ${cases.length} cases`;
    }
    labelExpand();
  }

  /**
   * Moves the focus to the next case, or to the one before.
   * @param {1 | -1} step
   * @returns {void}
   */
  function move(step) {
    const list = shown();
    const at = list.findIndex((c) => c.contains(document.activeElement));
    list[at < 0 ? 0 : at + step]?.querySelector("summary")?.focus();
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {void}
   */
  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) {
      return;
    }
    if (event.target === search) {
      if (event.key !== "Enter") {
        return;
      }
      move(1);
    } else if (event.key === "/") {
      search.focus();
    } else if (event.key === "j" || event.key === "k") {
      move(event.key === "j" ? 1 : -1);
    } else {
      return;
    }
    event.preventDefault();
  }

  for (const filter of filters) {
    filter.addEventListener("click", () => {
      standing = filter.value === standing ? "" : filter.value;
      applyFilter();
    });
  }
  search.addEventListener("input", applyFilter);
  expand.addEventListener("click", () => {
    const open = shown().some((c) => !c.open);
    for (const c of shown()) {
      c.open = open;
    }
    labelExpand();
  });
  theme.addEventListener("click", () => {
    const root = document.documentElement.dataset;
    const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.theme = dark ? "light" : "dark";
  });
  document.addEventListener("toggle", labelExpand, true);
  document.addEventListener("keydown", onKey);
  for (const control of all("#controls, #theme, #keys", HTMLElement)) {
    control.hidden = false;
  }
  applyFilter();
})();
