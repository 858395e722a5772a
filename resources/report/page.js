// The page is complete without this script: every section is then open, and no table has a search box.
const sections = [...document.querySelectorAll("details")];
let collapsedSections = sections;
const collapseSections = () => collapsedSections.forEach((section) => (section.open = false));
collapseSections();
addEventListener("afterprint", collapseSections);
addEventListener("beforeprint", () => {
  collapsedSections = sections.filter((section) => !section.open);
  collapsedSections.forEach((section) => (section.open = true));
});

for (const searchInput of document.querySelectorAll("input[type=search]")) {
  const rows = [...searchInput.nextElementSibling.querySelectorAll("tbody tr")];
  searchInput.hidden = false;
  searchInput.addEventListener("input", () => {
    const searchTerms = searchInput.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const rowText = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !searchTerms.every((term) => rowText.includes(term));
    }
  });
}
