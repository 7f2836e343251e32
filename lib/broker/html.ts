// HTML as text, in one pass over its tokens. No tree is built, so neither size nor nesting can make it slow.
import { Tokenizer, type TokenizerCallbacks } from "htmlparser2";

const MAX_LINKS = 50;
const HIDDEN = new Set(["script", "style", "svg", "template"]);
const PARAGRAPHS = new Set("p h1 h2 h3 h4 h5 h6 title pre blockquote table hr".split(" "));
const LINES = new Set(
  ("br div li ul ol dl dt dd tr section article header footer nav main aside form fieldset figure figcaption " +
    "caption details summary address option").split(" "),
);

/** Joins pieces of text. Spaces and line breaks wait for the next piece, so that runs of them collapse. */
class Page {
  readonly pieces: string[] = [];
  #breaks = 0;
  #space = false;
  /** What starts the next piece, such as a list's bullet. */
  marker = "";

  breakLines(count: number): void {
    this.#breaks = Math.max(this.#breaks, count);
  }

  addVerbatim(text: string): void {
    const gap = this.#breaks ? "\n".repeat(this.#breaks) : this.#space ? " " : "";
    this.pieces.push((this.pieces.length ? gap : "") + this.marker + text);
    [this.#breaks, this.#space, this.marker] = [0, false, ""];
  }

  add(text: string): void {
    const collapsed = text.replaceAll(/[ \t\r\n\f]+/g, " ");
    const words = collapsed.trim();
    this.#space ||= collapsed !== collapsed.trimStart();
    if (words) this.addVerbatim(words);
    this.#space ||= collapsed !== collapsed.trimEnd();
  }
}

/** A page without its markup. The first links keep their targets, made absolute. */
export function htmlToText(html: string, pageUrl: string): string {
  const page = new Page();
  let tag = "", attribute = "", href = "", hidden = 0, preformatted = 0, links = 0, cells = 0;

  function boundary(name: string, step: 1 | -1): void {
    if (HIDDEN.has(name)) hidden = Math.max(0, hidden + step);
    else if (name === "pre") preformatted = Math.max(0, preformatted + step);
    if (!hidden) page.breakLines(PARAGRAPHS.has(name) ? 2 : LINES.has(name) ? 1 : 0);
  }
  function open(): void {
    boundary(tag, 1);
    if (tag === "li") page.marker = "* ";
    else if (tag === "tr") cells = 0;
    else if ((tag === "td" || tag === "th") && cells++) text(" | ");
  }
  function close(name: string): void {
    boundary(name, -1);
    if (name === "li") page.marker = "";
    if (name !== "a") return;
    const target = href && !hidden && links < MAX_LINKS && !href.startsWith("#") ? URL.parse(href, pageUrl) : null;
    href = "";
    if (!target?.protocol.startsWith("http")) return;
    links++;
    text(` [${target.href}]`);
  }
  function text(content: string): void {
    if (hidden) return;
    if (preformatted) page.addVerbatim(content);
    else page.add(content);
  }
  function attributeText(content: string): void {
    if (tag === "a" && attribute === "href") href += content;
  }

  const nameAt = (start: number, end: number): string => html.slice(start, end).toLowerCase();
  const ignore = (): void => {};
  const callbacks: TokenizerCallbacks = {
    onopentagname(start, end) {
      tag = nameAt(start, end);
      if (tag === "a") href = "";
    },
    onattribname: (start, end) => attribute = nameAt(start, end),
    onattribdata: (start, end) => attributeText(html.slice(start, end)),
    onattribentity: (code) => attributeText(String.fromCodePoint(code)),
    onopentagend: open,
    onselfclosingtag: () => HIDDEN.has(tag) || open(),
    onclosetag: (start, end) => close(nameAt(start, end)),
    ontext: (start, end) => text(html.slice(start, end)),
    ontextentity: (code) => text(String.fromCodePoint(code)),
    onattribend: ignore,
    oncdata: ignore,
    oncomment: ignore,
    ondeclaration: ignore,
    onprocessinginstruction: ignore,
    onend: ignore,
  };
  const tokenizer = new Tokenizer({ decodeEntities: true }, callbacks);
  tokenizer.write(html);
  tokenizer.end();
  return page.pieces.join("");
}
