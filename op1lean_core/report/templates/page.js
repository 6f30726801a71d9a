// Downloads are made here from what the page holds, so they need no network.
const offer = (link, blob, type) => { link.href = URL.createObjectURL(new Blob([blob], { type })); };
for (const link of document.querySelectorAll("[data-svg]")) {
  offer(link, new XMLSerializer().serializeToString(link.closest("figure").querySelector(".wide svg")), "image/svg+xml");
}
const files = packed.map((text) => {
  const bytes = new Blob([Uint8Array.from(atob(text), (character) => character.charCodeAt(0))]);
  return new Response(bytes.stream().pipeThrough(new DecompressionStream("gzip"))).blob();
});
for (const link of document.querySelectorAll("[data-csv]")) files[link.dataset.csv].then((csv) => offer(link, csv, "text/csv"));

// A link to a table, or to a row of one, opens the table and lands there.
const reveal = (hash) => {
  const target = document.getElementById(hash.slice(1));
  target?.closest("details")?.setAttribute("open", "");
  target?.scrollIntoView();
};
addEventListener("click", (event) => reveal(event.target.closest("a[href^='#']")?.hash ?? ""));
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);

// Closed tables print too, but for the long ones.
let opened = [];
addEventListener("beforeprint", () => {
  opened = [...document.querySelectorAll("details:not([open], .long)")];
  for (const table of opened) table.open = true;
});
addEventListener("afterprint", () => { for (const table of opened) table.open = false; });
