/** Text as a reader compares it: whatever its letter case, Unicode form, spacing, dashes and quotation marks. */
export function foldText(text: string): string {
  return (
    text
      .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
      .normalize("NFKC")
      // Down, up and down again is what makes "ẞ", "ß" and "SS" meet.
      .toLowerCase()
      .toUpperCase()
      .toLowerCase()
      .replaceAll("ς", "σ")
      .replaceAll("i\u0307", "i")
      .normalize("NFKC")
      .replace(/[‘’]/g, "'")
      .replace(/[“”]/g, '"')
      .replace(/\p{Pd}/gu, "-")
      .replace(/\s{2,}|[^\S ]/g, " ")
      .trim()
  );
}
