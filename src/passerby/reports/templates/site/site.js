// Keeps a page of the site up to date: it is fetched again, and its parts with data-live are swapped.

import { pause, showPictures, startForms } from "./requests.js";

const layoutOf = page => page.querySelector("[data-layout]")?.dataset.layout;

async function refresh() {
  const response = await fetch(location.href);
  if (response.status >= 500) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (layoutOf(fresh) !== layoutOf(document)) {
    // Cameras have come or gone, or the user is signed out. What they are typing is worth more.
    if (!document.activeElement.closest("form")) location.reload();
    return;
  }
  for (const part of document.querySelectorAll("[data-live]")) {
    const { innerHTML } = fresh.getElementById(part.id);
    if (part.innerHTML !== innerHTML) part.innerHTML = innerHTML;
  }
}

async function keepFresh() {
  const offline = document.querySelector("#offline");
  for (;;) {
    await pause(1000);
    if (!document.hidden) offline.hidden = await refresh().then(() => true, () => false);
  }
}

for (const view of document.querySelectorAll("[data-picture]")) {
  const [image, why] = view.children;
  showPictures(view, view.dataset.picture, Number(view.dataset.pause), (address, reason) => {
    if (address) image.src = address;
    [image.hidden, why.hidden, why.textContent] = [!address, Boolean(address), reason];
  });
}
startForms();
if (layoutOf(document) !== undefined) keepFresh();
