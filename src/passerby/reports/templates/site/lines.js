// The editor on a camera's live picture. Save puts the shapes in force.

import { startEditor } from "../editor/editor.js";
import { send, showPictures, startForms } from "./requests.js";

const cameraUrl = document.querySelector("[data-camera]").dataset.camera;

startEditor(document.querySelector(".editor"), async toml => {
  await send("PUT", `${cameraUrl}/zones`, { toml });
  document.querySelector("#moved")?.remove();
});
showPictures(document.querySelector("#stage"), `${cameraUrl}/picture.jpg?style=plain`, 100, (address, reason) => {
  if (address) document.querySelector("#picture").setAttribute("href", address);
  document.querySelector("#why").textContent = reason && `This picture is not live. ${reason}`;
});
startForms();
