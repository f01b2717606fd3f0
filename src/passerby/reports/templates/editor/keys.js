// The keyboard.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** Acts on a key that was pressed outside any text field. `rename` hands the keyboard to a shape's name. */
export function pressKey(event, drawing, rename) {
  const { key, shiftKey } = event;
  const { chosen, draft } = drawing;
  const command = event.ctrlKey || event.metaKey ? key.toLowerCase() : "";
  const erases = key === "Delete" || key === "Backspace";
  if (command === "y" || (command === "z" && shiftKey)) drawing.redo();
  else if (command === "z" || (erases && draft?.points.length)) drawing.undo();
  else if (command || event.altKey) return;
  else if (key === "Escape") drawing.cancel();
  else if (key === "Enter" && draft?.points.length) drawing.finish();
  else if (!chosen) return;
  else if (erases) drawing.remove(chosen);
  else if (key in ARROWS) drawing.move(chosen, ARROWS[key]);
  else {
    if (/^\S$/u.test(key) || key === "Process" || key === "Dead") rename(chosen); // the letter then lands there
    return;
  }
  event.preventDefault();
}
