// Talking to the site: changes, the forms that make them, and pictures.

export const pause = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

/** The response, or an Error with the site's own words. */
async function ask(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("Passerby does not answer.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(response.status === 401 ? "You are signed out. Reload the page." : error ?? response.statusText);
}

export function send(method, url, body = {}) {
  return ask(url, { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}

/** A select with data-item puts that item into the list that its value names. */
function valuesOf(form) {
  const values = {};
  for (const { name, type, value, checked, dataset } of form.elements) {
    if (dataset.item && value) (values[value] ??= []).push(dataset.item);
    if (name) values[name] = type === "checkbox" ? checked : type !== "number" ? value : value ? Number(value) : null;
  }
  return values;
}

/** A form has data-send="METHOD URL", and may have data-then and data-ask. {name} is that field. */
export function startForms() {
  for (const form of document.querySelectorAll("form[data-send]")) {
    const [button, output] = [form.querySelector("button"), form.querySelector("output")];
    form.onsubmit = async event => {
      event.preventDefault();
      if (form.dataset.ask && !confirm(form.dataset.ask)) return;
      const [[method, url], values] = [form.dataset.send.split(" "), valuesOf(form)];
      const name = encodeURIComponent(values.name?.trim());
      if (url.includes("{name}")) delete values.name;
      [button.disabled, output.textContent, output.className] = [true, "", ""];
      try {
        const { problems } = await (await send(method, url.replace("{name}", name), values)).json();
        if (form.dataset.then) location.href = form.dataset.then.replace("{name}", name);
        else if (method === "DELETE") location.reload();
        else if (problems.length) output.textContent = `Saved, but: ${problems.join(" ")}`;
        else [output.textContent, output.className] = ["Saved.", "saved"];
      } catch ({ message }) {
        output.textContent = message;
      }
      button.disabled = false;
    };
  }
}

/** Fetches one picture after another while `element` can be seen. `show` gets its address, or null and why. */
export async function showPictures(element, url, milliseconds, show) {
  let [inSight, shown] = [false, null];
  new IntersectionObserver(entries => (inSight = entries.at(-1).isIntersecting)).observe(element);
  for (;;) {
    if (!inSight || document.hidden) {
      await pause(200);
      continue;
    }
    try {
      const next = URL.createObjectURL(await (await ask(url)).blob());
      await Object.assign(new Image(), { src: next }).decode(); // or the old one would go before it is there
      show(next, "");
      URL.revokeObjectURL(shown);
      shown = next;
      await pause(milliseconds);
    } catch ({ message }) {
      show(null, message);
      await pause(1000);
    }
  }
}
