// Starts the page, and follows its links.

import { drawControls, setUpControls } from "./controls.js";
import { drawGraphs } from "./graphs.js";
import { rowWithId } from "./model.js";
import { drawPane } from "./pane.js";
import { drawTable } from "./table.js";
import { drawTree } from "./tree.js";
import { choose, onChange, reveal, view } from "./view.js";

function followAddressBar() {
  const row = rowWithId(location.hash.slice(1));
  if (row) reveal(row);
}

onChange((haveRowsChanged) => {
  if (haveRowsChanged) {
    drawControls();
    drawTree();
  }
  // The graph comes and goes, which changes the height of the table.
  drawGraphs();
  drawTable(haveRowsChanged);
  drawPane();
});

// So that Back returns to the row that a link was followed from. Doing this for each selection
// would pass the rate at which browsers let a page change its address.
document.addEventListener(
  "click",
  ({ target }) => {
    const link = target instanceof Element && target.closest('a[href^="#"]');
    if (link && view.selected && link.getAttribute("href") !== `#${view.selected.id}`) {
      history.replaceState(null, "", `#${view.selected.id}`);
    }
  },
  { capture: true },
);
addEventListener("hashchange", followAddressBar);
addEventListener("resize", () => {
  drawGraphs();
  drawTable(true);
});

setUpControls();
choose({});
followAddressBar();
