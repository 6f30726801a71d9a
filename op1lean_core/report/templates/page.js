// Downloads are made here from what the page holds, so they need no network.
const offer = (link, blob, type) => { link.href = URL.createObjectURL(new Blob([blob], { type })); };
for (const link of document.querySelectorAll("[data-svg]")) {
  offer(link, new XMLSerializer().serializeToString(link.closest("figure").querySelector(".wide svg")), "image/svg+xml");
}
for (const link of document.querySelectorAll("[data-gzip]")) {
  const packed = new Blob([Uint8Array.from(atob(link.dataset.gzip), (character) => character.charCodeAt(0))]);
  new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).blob().then((csv) => offer(link, csv, "text/csv"));
}

// A link to a table opens it.
const reveal = () => document.querySelector("details:target")?.setAttribute("open", "");
addEventListener("hashchange", reveal);
reveal();

// Closed tables print too.
let opened = [];
addEventListener("beforeprint", () => {
  opened = [...document.querySelectorAll("details:not([open], .long)")];
  for (const table of opened) table.open = true;
});
addEventListener("afterprint", () => { for (const table of opened) table.open = false; });
