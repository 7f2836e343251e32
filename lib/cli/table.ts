import process from "node:process";
import stringWidth from "string-width";
import { paint, printable } from "./output.ts";

const GAP = "  ";
const MIN_COLUMN_WIDTH = 8;

/** Aligned rows for stdout. At a terminal the widest columns are cut to fit; in a pipe nothing is cut. */
export function formatTable(header: string[], rows: string[][]): string {
  const cells = [header, ...rows].map((row) => row.map(oneLine));
  const widths = header.map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, stringWidth(row[column] ?? "")), 0)
  );
  const room = (process.stdout.columns || Infinity) - GAP.length * (header.length - 1);
  while (widths.reduce((sum, width) => sum + width) > room && Math.max(...widths) > MIN_COLUMN_WIDTH) {
    widths[widths.indexOf(Math.max(...widths))]!--;
  }
  const lines = cells.map((row) =>
    row.map((cell, column) => {
      const shown = cutToWidth(cell, widths[column]!);
      return column === row.length - 1 ? shown : shown + " ".repeat(widths[column]! - stringWidth(shown));
    }).join(GAP).trimEnd()
  );
  return `${[paint("bold", lines[0]!, process.stdout), ...lines.slice(1)].join("\n")}\n`;
}

export function oneLine(text: string): string {
  return printable(text.replaceAll(/\s+/g, " ").trim());
}

/** `text`, ending in `…` if it is wider than `width` terminal cells. */
function cutToWidth(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let kept = "";
  let room = width - 1;
  for (const character of text) {
    room -= stringWidth(character);
    if (room < 0) break;
    kept += character;
  }
  return `${kept}…`;
}
