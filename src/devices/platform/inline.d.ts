/** A module bundled into the text of a script, by scripts/inline-script.ts. */
declare module "*?script" {
  const text: string;
  export default text;
}
