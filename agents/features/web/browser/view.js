// Describes the visible controls of a page. Each keeps its number for as long as it exists, and no
// number is given twice, so a step can never land on another element than the one that was meant.
(controls, { attribute, next, limits }) => {
  // Texts are cut to their real length later, once secrets have been masked.
  const short = (text) => String(text ?? "").trim().replace(/\s+/g, " ").slice(0, 5000);

  const kindOf = (control) => {
    const type = control.getAttribute("role") ?? control.type;
    if (["checkbox", "radio", "switch"].includes(type)) return "checkbox";
    if (control.matches("select")) return "choice";
    if (["button", "submit", "reset", "image"].includes(type)) return "button";
    if (control.matches("input, textarea") || control.isContentEditable) return "field";
    return control.matches("a[href], [role=link]") ? "link" : "button";
  };

  const nameOf = (control, kind) =>
    short(
      control.ariaLabel ||
        control.labels?.[0]?.innerText ||
        (["link", "button"].includes(kind) && (control.innerText || control.value)) ||
        control.placeholder ||
        control.title ||
        control.alt ||
        control.querySelector("img")?.alt ||
        control.name,
    );

  const valueOf = (control, kind) => {
    if (kind === "checkbox") return control.checked || control.ariaChecked === "true" ? "on" : "";
    if (kind === "choice") return short(control.selectedOptions[0]?.label);
    if (kind !== "field") return "";
    if (control.type === "password") return control.value && "(hidden)";
    return short(control.value ?? control.innerText);
  };

  const formOf = (control, kind) => {
    const form = control.form;
    // A field outside any form sends its text by script, as a chat box does.
    if (!form) return kind === "field" && control.type !== "search" ? "" : null;
    if (kind !== "field" && !["submit", "image"].includes(control.type)) return null;
    const setting = (name) => control.getAttribute(`form${name}`) ?? form.getAttribute(name) ?? "";
    const method = setting("method").toUpperCase() || "GET";
    const isSearch = form.closest("search, [role=search]") || form.querySelector("[type=search]");
    if (method === "GET" && isSearch) return null;
    const fields = [...form.querySelectorAll("input:not([type=hidden]), select, textarea")]
      .map((field) => [nameOf(field, kindOf(field)), valueOf(field, kindOf(field))])
      .filter(([, value]) => value)
      .map(([name, value]) => `${name}: ${value}`);
    const target = URL.parse(setting("action"), document.baseURI);
    return short([`${method} ${target}`, ...fields].join("; "));
  };

  const describe = (control) => {
    const kind = kindOf(control);
    control.setAttribute(attribute, (control[attribute] ??= next++));
    return {
      number: control[attribute],
      kind,
      name: nameOf(control, kind),
      value: valueOf(control, kind),
      options: [...(control.options ?? [])].slice(0, 30).map((option) => short(option.label)),
      href: short(control.getAttribute("href")),
      form: formOf(control, kind),
    };
  };

  const usable = (control) =>
    control.checkVisibility({ visibilityProperty: true }) && !control.disabled;

  // A page's copy of a control has its attributes, but not its properties.
  for (const control of controls) if (!control[attribute]) control.removeAttribute(attribute);

  return {
    url: short(location.href),
    title: short(document.title),
    text: (document.body?.innerText ?? "").slice(0, limits.characters),
    elements: controls.filter(usable).slice(0, limits.elements).map(describe),
  };
}
