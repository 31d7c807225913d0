const all = (selector) => [...document.querySelectorAll(selector)];
const search = document.getElementById("search");
const items = all(".item").map((element) => ({ element, text: element.textContent.toLowerCase() }));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const unticked = new Set(all("nav input[type=checkbox]:not(:checked)").map((box) => box.value));
  let shown = 0;
  for (const { element, text } of items) {
    element.hidden = unticked.has(element.dataset.kind) || !words.every((word) => text.includes(word));
    shown += element.hidden ? 0 : 1;
  }
  for (const section of all("section:has(.item)")) {
    section.hidden = !section.querySelector(".item:not([hidden])");
  }
  for (const node of all("svg a[href]")) {
    const item = document.getElementById(node.getAttribute("href").slice(1));
    node.classList.toggle("faded", Boolean(item?.hidden));
  }
  document.getElementById("shown").value = shown === items.length ? "" : `${shown} of ${items.length} shown`;
}

document.querySelector("nav").addEventListener("input", filter);
filter();
