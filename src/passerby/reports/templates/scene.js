// The page of `passerby show`: Save downloads the file, and the page then gives the command that uses it.

import { startEditor } from "./editor/editor.js";

const [video, command, copy] = ["#video", "#command", "#copy"].map(each => document.querySelector(each));

function download(text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/toml" }));
  link.download = "zones.toml";
  link.click();
}

/** As one word for the shell. A leading ~/ stays outside, where it still means home. */
function quoted(path) {
  if (/^[\p{L}\p{N}_./:~-]+$/u.test(path)) return path;
  if (command.dataset.system === "nt") return `"${path.replaceAll('"', "")}"`;
  const [, home, rest] = path.match(/^(~\/|)(.*)$/su);
  return `${home}'${rest.replaceAll("'", "'\\''")}'`;
}

function showCommand() {
  const [source, scene] = [video.value.trim() || "VIDEO", command.dataset.scene].map(quoted);
  command.textContent = `passerby track ${source} --scene ${scene} --zones ~/Downloads/zones.toml`;
  copy.textContent = "Copy";
}

video.oninput = showCommand;
copy.onclick = async () => {
  getSelection().selectAllChildren(command); // for copying by hand, where the clipboard is refused
  await navigator.clipboard?.writeText(command.textContent).then(() => (copy.textContent = "Copied"), () => {});
};
showCommand();
startEditor(document.querySelector(".editor"), download);
