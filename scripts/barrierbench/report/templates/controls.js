for (const section of document.querySelectorAll(".costs")) {
  section.addEventListener("change", (event) => {
    for (const tables of section.querySelectorAll("[data-unit]")) {
      tables.hidden = tables.dataset.unit !== event.target.value;
    }
  });
}

// Where a browser keeps the clipboard from the page, the text is left selected.
for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", async () => {
    const text = button.previousElementSibling;
    getSelection().selectAllChildren(text);
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected: now copy it";
    }
  });
}
