// Lists as CSV files.

// As in `write_table`, an apostrophe keeps a spreadsheet from running text or making it a number.
const AT_RISK = /^'*\s*(?:[=+\-@]|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?\s*$)/i;

function csvField(value) {
  if (typeof value === "number") return Number.isNaN(value) ? "" : String(value);
  if (value?.digits) return value.digits; // a number that a double may not hold
  const text = value == null ? "" : AT_RISK.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function download(name, lines) {
  const text = lines.map((line) => line.map(csvField).join(",")).join("\r\n");
  // Without the byte order mark, Excel does not read it as UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text, "\r\n"], { type: "text/csv" }));
  make("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Drop the digits that a float32 only seems to have.
const single = (value) => Number(value.toPrecision(7));
